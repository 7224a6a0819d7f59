rival = 'concurrentqueue' in missing_cxx_rivals ? missing_cxx_rivals['concurrentqueue'] \
  : declare_dependency(link_with: static_library('211-rival', 'bench/rival.cpp', kwargs: as_cxx_rival))

lab = {
  'uses': declare_dependency(sources: ['blocks.c', 'bench/mpmc_adapters.c'], dependencies: refcount_stack),
  'main': files('bench/main.c') + traffic,
  'main_uses': [ticket_ops, rival, lockfree_harness],
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}
mpmc_queue = declare_dependency(sources: ['blocks.c', exercise, parts],
  include_directories: '.', dependencies: refcount_stack)

program = executable(name, exercise, parts, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
