lab = {
  'uses': declare_dependency(include_directories: '.', dependencies: libaio),
  'main': files('bench/main.c'),
  'test': files('tests/test.cpp'),
}
aio_io = declare_dependency(sources: exercise, dependencies: lab['uses'])

program = executable(name, lab['main'],
  dependencies: [harness, aio_io], kwargs: as_program)
