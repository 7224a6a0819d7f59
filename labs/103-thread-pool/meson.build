lab = {
  'exercise': files('pool.c'),
  'uses': declare_dependency(sources: 'pool_io.c', include_directories: '.', dependencies: sync_io),
  'main': files('main.c'),
  'test': files('test.cpp'),
}
pool_io = declare_dependency(sources: lab['exercise'], dependencies: lab['uses'])

program = executable('103-thread-pool', lab['main'],
  dependencies: [harness, pool_io], kwargs: as_program)
labs += {'103-thread-pool': lab + {'program': program}}
