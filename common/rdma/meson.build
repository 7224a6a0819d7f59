# The rest of the course does without libibverbs.
verbs = dependency('libibverbs', version: '>=1.11', required: false, include_type: 'system')

channel_sources = files('channel.c', 'payload.c')
test_programs += {
  'suite': 'common',
  'sources': files('test.cpp'),
  'program': executable('channel-test', 'test.cpp', channel_sources,
    dependencies: test_main, kwargs: as_test),
}

if not verbs.found()
  subdir_done()
endif
rdma_probe = executable('probe', 'probe.c', 'absence.c',
  include_directories: common_includes, dependencies: verbs)
# Runs a command on this machine if it has an RDMA device, and otherwise in a guest.
on_rdma_device = ['-P', '-m', 'guest', '--unless', rdma_probe]

one_address = shared_module('one-address', 'one_address.c', dependencies: dl, kwargs: unsanitized)
rdma_sources = [channel_sources, 'absence.c', 'counters.c', 'ends.c', 'launcher.c', 'meeting.c',
  'perftest.c', 'rendezvous.c']
rdma_harness = declare_dependency(
  link_with: static_library('rdma', rdma_sources,
    c_args: lto + ['-DONE_ADDRESS_LIBRARY="@0@"'.format(one_address.full_path())],
    link_depends: one_address, include_directories: common_includes, dependencies: verbs),
  dependencies: [harness, verbs],
)

wraps = []
foreach function : ['ibv_modify_qp', 'ibv_get_cq_event', 'ibv_ack_cq_events', 'ibv_get_async_event',
                    'ibv_ack_async_event', 'ibv_query_qp', 'ibv_destroy_qp', 'ibv_qp_to_qp_ex',
                    'ibv_create_ah', 'ibv_create_ah_from_wc', 'poll']
  wraps += '-Wl,--wrap=' + function
endforeach
rdma_checks = declare_dependency(
  link_whole: static_library('rdma-checks', 'testing/cards.cpp', 'testing/events.cpp',
    'testing/observer.cpp', 'testing/rules.cpp', 'absence.c', channel_sources,
    include_directories: common_includes, dependencies: verbs, override_options: ['optimization=1']),
  compile_args: unfortified,
  link_args: wraps,
  dependencies: [test_main, verbs, system_libraries],
)
