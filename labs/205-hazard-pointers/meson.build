lab = {
  'exercise': files('hazard.c'),
  'parts': files('stack.c', 'queue.c'),
  'uses': declare_dependency(sources: ['hazard_scheme.c', box]),
  'main': files('main.c', ck.found() ? 'peer.c' : []) + read_mostly,
  'main_uses': [ck_peer, lockfree_harness],
  'test': files('test.cpp'),
  'scenarios': files('scenarios.cpp'),
}
hazard = declare_dependency(sources: ['hazard.c', 'hazard_scheme.c'], include_directories: '.')

program = executable('205-hazard-pointers', lab['exercise'], lab['parts'], lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
labs += {'205-hazard-pointers': lab + {'program': program}}
