lab = {
  'exercise': files('ticket.c'),
  'uses': declare_dependency(sources: ['faces.c', 'flag_queue.c']),
  'main': files('main.c', 'mutex_queue.c', ck.found() ? 'peer.c' : []) + traffic,
  'main_uses': [ck_peer, lockfree_harness],
  'test': files('test.cpp'),
  'scenarios': files('scenarios.cpp'),
}
ticket_queue = declare_dependency(sources: 'ticket.c', include_directories: '.')
ticket_face = declare_dependency(sources: 'faces.c', dependencies: ticket_queue)

program = executable('210-ticket-queue', lab['exercise'], lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
labs += {'210-ticket-queue': lab + {'program': program}}
