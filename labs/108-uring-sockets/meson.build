wraps = []
foreach function : ['io_uring_submit', 'io_uring_submit_and_wait', '__io_uring_get_cqe',
    'io_uring_wait_cqe_timeout']
  wraps += '-Wl,--wrap=' + function
endforeach

lab = {
  'uses': declare_dependency(
    sources: ['buffer_ring.c', 'echo_epoll.c', 'echo_loop.c', 'echo_ring.c', 'bench/echo_thread.c', loopback],
    dependencies: liburing,
  ),
  'main': files('bench/main.c') + socket_programs,
  'test': files('tests/test_requests.cpp', 'tests/test_stop.cpp', 'tests/test.cpp'),
  'support': test_main,
  'test_link_args': wraps,
}

program = executable(name, exercise, lab['main'],
  dependencies: [harness, lab['uses']], kwargs: as_program)
