lab = {
  'exercise': files('durable_io.c'),
  'uses': uring_io,
  'main': files('main.c'),
  'main_uses': pool_io,
  'test': files('test.cpp'),
}

program = executable('106-uring-durable', lab['main'], lab['exercise'],
  dependencies: [harness, lab['uses'], lab['main_uses']], kwargs: as_program)
labs += {'106-uring-durable': lab + {'program': program}}
