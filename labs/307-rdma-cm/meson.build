wraps = []
foreach function : [
  'rdma_create_event_channel', 'rdma_destroy_event_channel', 'rdma_create_id', 'rdma_destroy_id',
  'rdma_get_cm_event', 'rdma_ack_cm_event', 'rdma_resolve_addr', 'rdma_resolve_route',
  'rdma_create_qp', 'rdma_destroy_qp', 'rdma_connect', 'rdma_bind_addr', 'rdma_listen',
  'rdma_migrate_id', 'rdma_accept', 'rdma_reject', 'rdma_disconnect',
  'resources_create', 'resources_destroy', 'host_address',
]
  wraps += '-Wl,--wrap=' + function
endforeach

lab = {
  'uses': declare_dependency(sources: ['cm_errors.c', 'host_address.c'],
    dependencies: [messages, dependency('librdmacm', include_type: 'system')]),
  'main': files('bench/main.c'),
  'main_uses': session,
  # In the order of the steps: in a guest, a check runs the cases as they are linked, up to a failure.
  'test': files('tests/ledger.cpp', 'tests/test_client.cpp', 'tests/test_server.cpp',
    'tests/test.cpp', 'tests/tour.cpp'),
  'test_link_args': wraps + ['-lrt'], # timers, before glibc 2.34
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
