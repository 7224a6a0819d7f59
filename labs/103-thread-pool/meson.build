lab = {
  'uses': declare_dependency(sources: 'pool_io.c', include_directories: '.', dependencies: sync_io),
  'main': files('bench/main.c'),
  'test': files('tests/test.cpp'),
}
pool_io = declare_dependency(sources: exercise, dependencies: lab['uses'])

program = executable(name, lab['main'],
  dependencies: [harness, pool_io], kwargs: as_program)
