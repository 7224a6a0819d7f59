lab = {
  'uses': sync_io,
  'main': files('bench/main.c'),
  'test': files('tests/test.cpp'),
  'test_link_args': ['-Wl,--wrap=statx'],
}

program = executable(name, lab['main'], exercise,
  dependencies: [harness, lab['uses']], kwargs: as_program)
