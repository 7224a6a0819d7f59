lab = {
  'exercise': files('direct_io.c'),
  'uses': sync_io,
  'main': files('main.c'),
  'test': files('test.cpp'),
  'test_link_args': ['-Wl,--wrap=statx'],
}

program = executable('102-direct-io', lab['main'], lab['exercise'],
  dependencies: [harness, lab['uses']], kwargs: as_program)
labs += {'102-direct-io': lab + {'program': program}}
