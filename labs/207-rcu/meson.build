urcu_rivals = []
foreach flavour : ['mb', 'memb', 'qsbr']
  urcu = dependency('liburcu-' + flavour, required: false, include_type: 'system')
  if not urcu.found()
    urcu_rivals = declare_dependency(compile_args: '-DMISSING_RIVAL="liburcu-dev"')
    break
  endif
  urcu_rivals += declare_dependency(link_with: static_library('urcu-rival-' + flavour, 'bench/rival.c',
    c_args: lto + aligned + ['-DFLAVOUR=' + flavour],
    include_directories: common_includes,
    pic: false, # which would slow its access to thread-local variables
    dependencies: urcu,
  ))
endforeach

lab = {
  'uses': declare_dependency(sources: ['bench/rcu_scheme.c', 'reclaimer.c', box]),
  'main': files('bench/main.c', 'bench/interval.c', 'bench/rwlock_scheme.c') + read_mostly,
  'main_uses': [hazard, epoch, urcu_rivals, lockfree_harness],
  'test': files('tests/test.cpp'),
  'test_link_args': ['-Wl,--wrap=syscall,--wrap=sched_yield,--wrap=thrd_yield,--wrap=nanosleep,--wrap=usleep'],
  'scenarios': files('tests/scenarios.cpp'),
}
rcu = declare_dependency(sources: [exercise, 'reclaimer.c'], include_directories: '.')

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
