lab = {
  'uses': declare_dependency(dependencies: connection),
  'main': files('bench/main.c', 'bench/stream_session.c'),
  'main_uses': session,
  'test': files('tests/test.cpp'),
}
stream_session = declare_dependency(
  sources: [exercise, 'bench/stream_session.c'], include_directories: '.', dependencies: session)

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
