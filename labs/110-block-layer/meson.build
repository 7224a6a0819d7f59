lab = {
  'uses': declare_dependency(sources: 'bench/known_disk.c', dependencies: uring_io),
  'main': files('bench/main.c'),
  'test': files('tests/test.cpp'),
  'support': declare_dependency(dependencies: [test_main, harness_for_tests]),
}

program = executable(name, lab['main'], exercise,
  dependencies: [harness, lab['uses']], kwargs: as_program)
