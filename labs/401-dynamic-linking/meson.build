toys = [
  executable('toy-program', 'bench/toy.c', dependencies: dl, kwargs: unsanitized),
  shared_module('toy-provider', 'bench/toy.c', c_args: '-DPROVIDER', name_prefix: '', kwargs: unsanitized),
  shared_module('toy-user', 'bench/toy.c', c_args: ['-DUSER', '-fplt'], link_args: '-Wl,-z,lazy',
    name_prefix: '', kwargs: unsanitized),
]
lab_101 = labs['101-sync-pwrite']['program']

lab = {
  'preloaded_into': lab_101,
  'uses': declare_dependency(dependencies: dl, compile_args: [
    '-DLAB_101="@0@"'.format(lab_101.full_path()),
    '-DC_COMPILER="@0@"'.format(' '.join(cc.cmd_array())),
  ]),
  'main': files('bench/main.c'),
  'test': files('tests/test.cpp', 'tests/tour.cpp'),
  'support': test_main,
}

program = executable(name, lab['main'],
  dependencies: harness, link_depends: toys, kwargs: as_program)
