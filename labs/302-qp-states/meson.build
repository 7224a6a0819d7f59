lab = {
  'uses': declare_dependency(sources: ['connection.c', 'bench/greeting.c'], dependencies: verbs_setup),
  'main': files('bench/main.c', 'bench/session.c'),
  'main_uses': lab_port,
  'test': files('tests/test.cpp'),
}
connection = declare_dependency(sources: exercise, include_directories: '.', dependencies: lab['uses'])
session = declare_dependency(sources: 'bench/session.c', dependencies: lab_port)

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
