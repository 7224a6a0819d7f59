lab = {
  'uses': declare_dependency(),
  'main': files('bench/main.c') + churn,
  'main_uses': [tagged_stack, mutex_stack, lockfree_harness],
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}
refcount_stack = declare_dependency(sources: exercise)

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
