lab = {
  'uses': declare_dependency(sources: ['bench/hazard_scheme.c', box]),
  'main': files('bench/main.c', ck.found() ? 'bench/rival.c' : []) + read_mostly,
  'main_uses': [ck_rival, lockfree_harness],
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
  'scene': files('tests/scene.c'),
}
hazard = declare_dependency(sources: [exercise, 'bench/hazard_scheme.c'], include_directories: ['.', '..'])

program = executable(name, exercise, parts, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
