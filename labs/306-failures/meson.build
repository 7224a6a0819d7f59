lab = {
  'uses': declare_dependency(dependencies: messages),
  'main': files('bench/main.c', 'bench/loss.c'),
  'main_uses': stream_session,
  'test': files('tests/test.cpp'),
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
