lab = {
  'uses': declare_dependency(dependencies: connection),
  'main': files('bench/main.c'),
  'main_uses': session,
  'test': files('tests/test.cpp', 'tests/tour.cpp'),
}
messages = declare_dependency(sources: exercise, include_directories: '.', dependencies: connection)

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
