lab = {
  'uses': declare_dependency(include_directories: '.'),
  'main': files('bench/main.c'),
  'test': files('tests/test.cpp'),
}
sync_io = declare_dependency(sources: exercise, dependencies: lab['uses'])

program = executable(name, lab['main'],
  dependencies: [harness, sync_io], kwargs: as_program)
