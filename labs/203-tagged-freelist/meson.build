# The workload again for each other implementation in the program.
churns = {}
foreach prefix : ['wide', 'mutex', 'tagged'] + (ck.found() ? ['rival'] : [])
  churns += {prefix: static_library(prefix + '-churn', churn, prefix == 'tagged' ? exercise : [],
    c_args: lto + aligned + ['-DSTACK_PREFIX=' + prefix, '-include', 'lockfree/prefixed_free_list.h'],
    include_directories: common_includes)}
endforeach
mutex_stack = declare_dependency(sources: 'bench/mutex_stack.c', link_with: churns['mutex'])
tagged_stack = declare_dependency(link_with: churns['tagged'])

lab = {
  'uses': declare_dependency(),
  'main': files('bench/main.c', ck.found() ? 'bench/rival.c' : []) + churn,
  'main_uses': declare_dependency(
    link_with: [churns['wide'], churns.get('rival', [])],
    dependencies: [mutex_stack, ck_rival, lockfree_harness],
  ),
  'test': files('tests/test.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
}

program = executable(name, exercise, parts, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
