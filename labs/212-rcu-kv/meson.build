lab = {
  'uses': declare_dependency(sources: ['resp.c', 'server.c', 'session.c', loopback], dependencies: rcu),
  'main': files('bench/main.c', 'bench/rival.c', 'bench/workload.c') + socket_programs,
  'main_uses': lockfree_harness,
  'test': files('tests/test.cpp', 'tests/test_protocol.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
