counted_calls = []
foreach function : ['pread64', 'io_submit', 'io_getevents', 'io_uring_submit_and_wait']
  counted_calls += '-Wl,--wrap=' + function
endforeach

lab = {
  'uses': declare_dependency(include_directories: '.', dependencies: [liburing, sync_io]),
  'main': files('bench/main.c', 'bench/count_calls.c'),
  'main_uses': declare_dependency(link_args: counted_calls, dependencies: [pool_io, aio_io]),
  'test': files('tests/test.cpp'),
}
uring_io = declare_dependency(sources: exercise, dependencies: lab['uses'])

program = executable(name, lab['main'],
  dependencies: [harness, uring_io, lab['main_uses']], kwargs: as_program)
