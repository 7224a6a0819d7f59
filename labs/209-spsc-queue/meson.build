rival = 'readerwriterqueue' in missing_cxx_rivals ? missing_cxx_rivals['readerwriterqueue'] \
  : declare_dependency(link_with: static_library('209-rival', 'bench/rival.cpp', kwargs: as_cxx_rival))

lab = {
  'uses': declare_dependency(sources: 'bench/adapters.c'),
  'main': files('bench/main.c', 'bench/plain_ring.c') + traffic,
  'main_uses': [rival, lockfree_harness],
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
