# After the C library, so that plain malloc() stays glibc's: the first library with a name gives it.
jemalloc = declare_dependency(link_args: dependency('jemalloc', method: 'pkg-config', required: false).found()
  ? '-Wl,--push-state,--no-as-needed,-lc,-ljemalloc,--pop-state' : [])

lab = {
  'uses': declare_dependency(sources: 'heap.c'),
  'main': files('bench/main.c', 'bench/memory.c', 'bench/rivals.c', 'bench/speed.c'),
  'main_uses': [lockfree_harness, jemalloc, dl],
  'test': files('tests/test.cpp'),
  'support': lockfree_only ? [] : test_main,
  'test_link_args': ['-Wl,--wrap=mmap64', '-Wl,--wrap=pthread_mutex_lock',
    '-Wl,--wrap=pthread_mutex_unlock'],
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
