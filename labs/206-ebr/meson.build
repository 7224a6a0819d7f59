lab = {
  'exercise': files('epoch.c'),
  'parts': files('stack.c'),
  'uses': declare_dependency(sources: ['epoch_scheme.c', box]),
  'main': files('main.c', ck.found() ? 'peer.c' : []) + read_mostly,
  'main_uses': [hazard, ck_peer, lockfree_harness],
  'test': files('test.cpp'),
  'scenarios': files('scenarios.cpp'),
}
epochs = declare_dependency(sources: 'epoch.c', include_directories: '.')
epoch = declare_dependency(sources: 'epoch_scheme.c', dependencies: epochs)

program = executable('206-ebr', lab['exercise'], lab['parts'], lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
labs += {'206-ebr': lab + {'program': program}}
