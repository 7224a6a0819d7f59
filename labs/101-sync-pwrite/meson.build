lab = {
  'exercise': files('sync_io.c'),
  'uses': declare_dependency(include_directories: '.'),
  'main': files('main.c'),
  'test': files('test.cpp'),
}
sync_io = declare_dependency(sources: lab['exercise'], dependencies: lab['uses'])

program = executable('101-sync-pwrite', lab['main'],
  dependencies: [harness, sync_io], kwargs: as_program)
labs += {'101-sync-pwrite': lab + {'program': program}}
