urcu_peers = []
foreach flavour : ['mb', 'memb', 'qsbr']
  urcu = dependency('liburcu-' + flavour, required: false, include_type: 'system')
  if not urcu.found()
    urcu_peers = declare_dependency(compile_args: '-DMISSING_PEER="liburcu-dev"')
    break
  endif
  urcu_peers += declare_dependency(link_with: static_library('urcu-peer-' + flavour, 'peer.c',
    c_args: lto + aligned + ['-DFLAVOUR=' + flavour],
    include_directories: common_includes,
    pic: false, # which would slow its access to thread-local variables
    dependencies: urcu,
  ))
endforeach

lab = {
  'exercise': files('rcu.c'),
  'uses': declare_dependency(sources: ['rcu_scheme.c', 'reclaimer.c', box]),
  'main': files('main.c', 'interval.c', 'rwlock_scheme.c') + read_mostly,
  'main_uses': [hazard, epoch, urcu_peers, lockfree_harness],
  'test': files('test.cpp'),
  'test_link_args': ['-Wl,--wrap=syscall'],
  'scenarios': files('scenarios.cpp'),
}
rcu = declare_dependency(sources: ['rcu.c', 'reclaimer.c'], include_directories: '.')

program = executable('207-rcu', lab['exercise'], lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
labs += {'207-rcu': lab + {'program': program}}
