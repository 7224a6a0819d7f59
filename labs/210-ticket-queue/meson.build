lab = {
  'uses': declare_dependency(sources: ['bench/adapters.c', 'demos/flag_queue.c']),
  'main': files('bench/main.c', 'bench/mutex_queue.c', ck.found() ? 'bench/rival.c' : []) + traffic,
  'main_uses': [ck_rival, lockfree_harness],
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}
ticket_queue = declare_dependency(sources: exercise, include_directories: '.')
ticket_ops = declare_dependency(sources: 'bench/adapters.c', include_directories: '..', dependencies: ticket_queue)

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
