lab = {
  'exercise': files('aio_io.c'),
  'uses': declare_dependency(include_directories: '.', dependencies: libaio),
  'main': files('main.c'),
  'test': files('test.cpp'),
}
aio_io = declare_dependency(sources: lab['exercise'], dependencies: lab['uses'])

program = executable('104-libaio', lab['main'],
  dependencies: [harness, aio_io], kwargs: as_program)
labs += {'104-libaio': lab + {'program': program}}
