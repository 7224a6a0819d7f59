wraps = []
foreach function : ['io_uring_submit', 'io_uring_submit_and_wait', 'io_uring_submit_and_get_events',
    '__io_uring_get_cqe', 'io_uring_queue_exit', 'fdatasync', 'epoch_retire',
    'post_receive', 'remote_write_noted', 'wait_sleeping']
  wraps += '-Wl,--wrap=' + function
endforeach

lab = {
  'uses': declare_dependency(
    sources: ['index.c', 'log.c', 'log_file.c', 'replica.c', 'writer.c'],
    dependencies: [sync_io, liburing, epochs, mpmc_queue, one_sided, zlib],
  ),
  'main': files('bench/main.c', 'bench/clients.c', 'bench/node.c'),
  'main_uses': session,
  'test': files('tests/meddling.cpp', 'tests/test.cpp', 'tests/test_recovery.cpp'),
  'scenarios': files('tests/scenarios.cpp'),
  'scene': files('tests/scene.c'),
  'scene_uses': session,
  'support': declare_dependency(dependencies: [rdma_checks, harness_for_tests],
    include_directories: interposed),
  'test_link_args': wraps,
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)

if get_option('b_sanitize') == 'none'
  test('no acknowledged record is lost in a power cut', python,
    args: [files('tests/power_cut.py'), '--program', program, '--cuts', '3'],
    env: python_environment, suite: '402', priority: 1, timeout: 1200)
  test('recovery after a failed sync trusts only the disk', python,
    args: ['-P', '-m', 'guest', '--disk', meson.current_build_dir(), '--',
      'sh', meson.current_source_dir() / 'tests/failing_disk.sh', program.full_path()],
    depends: program, env: python_environment, suite: '402', timeout: 1200)
endif
