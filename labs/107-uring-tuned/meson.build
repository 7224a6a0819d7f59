lab = {
  'exercise': files('tuned_io.c'),
  'uses': uring_io,
  'main': files('main.c'),
  'test': files('test.cpp', 'tour_requests.cpp', 'tour_setup.cpp'),
}

program = executable('107-uring-tuned', lab['main'], lab['exercise'],
  dependencies: [harness, lab['uses']], kwargs: as_program)
labs += {'107-uring-tuned': lab + {'program': program}}
