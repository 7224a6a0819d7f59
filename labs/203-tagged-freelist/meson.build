# The workload again for each other implementation in the program.
churns = {}
foreach prefix : ['wide', 'mutex', 'tagged'] + (ck.found() ? ['peer'] : [])
  churns += {prefix: static_library(prefix + '-churn', churn, prefix == 'tagged' ? 'stack.c' : [],
    c_args: lto + aligned + ['-DSTACK_PREFIX=' + prefix], include_directories: common_includes)}
endforeach
mutex_stack = declare_dependency(sources: 'mutex_stack.c', link_with: churns['mutex'])
tagged_stack = declare_dependency(link_with: churns['tagged'])

lab = {
  'exercise': files('stack.c'),
  'parts': files('wide_stack.c'),
  'uses': declare_dependency(),
  'main': files('main.c', ck.found() ? 'peer.c' : []) + churn,
  'main_uses': declare_dependency(
    link_with: [churns['wide'], churns.get('peer', [])],
    dependencies: [mutex_stack, ck_peer, lockfree_harness],
  ),
  'test': files('test.cpp'),
  'scenarios': files('scenarios.cpp'),
}

program = executable('203-tagged-freelist', lab['exercise'], lab['parts'], lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
labs += {'203-tagged-freelist': lab + {'program': program}}
