lab = {
  'uses': declare_dependency(dependencies: messages),
  'main': files('bench/main.c'),
  'main_uses': session,
  'test': files('tests/test.cpp'),
}
one_sided = declare_dependency(sources: exercise, include_directories: '.', dependencies: messages)

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
