lab = {
  'uses': declare_dependency(sources: ['bench/epoch_scheme.c', box]),
  'main': files('bench/main.c', ck.found() ? 'bench/rival.c' : []) + read_mostly,
  'main_uses': [hazard, ck_rival, lockfree_harness],
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}
epochs = declare_dependency(sources: exercise, include_directories: '.')
epoch = declare_dependency(sources: 'bench/epoch_scheme.c', include_directories: '..', dependencies: epochs)

program = executable(name, exercise, parts, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
