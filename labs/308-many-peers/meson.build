lab = {
  'uses': declare_dependency(sources: ['endpoint.c', 'removal.c'], dependencies: connection),
  'main': files('bench/main.c', 'bench/traffic.c'),
  'main_uses': session,
  'test': files('tests/posts.cpp', 'tests/test.cpp', 'tests/tour.cpp'),
  'test_link_args': ['-Wl,--wrap=ibv_create_srq', '-Wl,--wrap=ibv_modify_srq'],
}

program = executable(name, exercise, lab['main'],
  dependencies: [lab['uses'], lab['main_uses']], kwargs: as_program)
