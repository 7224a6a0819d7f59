lab = {
  'uses': declare_dependency(sources: 'stack.c'),
  'main': files('bench/main.c') + churn,
  'main_uses': lockfree_harness,
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
