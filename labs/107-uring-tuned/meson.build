lab = {
  'uses': uring_io,
  'main': files('bench/main.c'),
  'test': files('tests/test.cpp', 'tests/tour_requests.cpp', 'tests/tour_setup.cpp'),
  'test_link_args': ['-Wl,--wrap=calloc,--wrap=malloc'],
}

program = executable(name, lab['main'], exercise,
  dependencies: [harness, lab['uses']], kwargs: as_program)
