# A lab's meson.build makes its program and adds itself to `labs` with these keys:
#   exercise  the file that a learner completes
#   uses      everything else that its program and its tests are built with
#   program   the program
#   main      the sources of the program alone
#   test      the sources of the tests
# and, where needed, main_uses (for the program alone) and test_link_args.
labs = {}

subdir('101-sync-pwrite')
subdir('102-direct-io')
subdir('103-thread-pool')
subdir('104-libaio')
subdir('105-uring-basics')
subdir('106-uring-durable')
subdir('107-uring-tuned')

programs = []
foreach name, lab : labs
  number = name.split('-')[0]
  programs += lab['program']
  benchmark(name, lab['program'], suite: number, timeout: 0, verbose: true)

  test_object = static_library(number + '-cases', lab['test'],
    include_directories: name,
    dependencies: [test_support.partial_dependency(compile_args: true, includes: true),
                   lab['uses'].partial_dependency(compile_args: true, includes: true)],
    kwargs: as_test,
  )
  with_tests = {
    'link_whole': test_object,
    'link_language': 'cpp',
    'link_args': lab.get('test_link_args', []),
    'include_directories': name,
    'dependencies': [test_support, lab['uses']],
    'override_options': ['optimization=1'],
  }
  tests = executable(number + '-test', lab['exercise'], kwargs: with_tests)
  test_programs += {'suite': number, 'program': tests, 'sources': lab['test']}

  # The course tool overwrites this placeholder with a learner's answer, a starter or a planted mistake,
  # so that each is built exactly as the reference is, by compiling one file.
  variant = configure_file(output: number + '-variant.c', configuration: {'PLACEHOLDER': 1})
  # Warnings about casts would bury the ones that matter to a learner.
  executable(number + '-variant-test', variant,
    build_by_default: false,
    c_args: ['-Wno-conversion', '-Wno-sign-conversion'],
    kwargs: with_tests,
  )
  executable(number + '-variant-program', variant, lab['main'],
    build_by_default: false,
    include_directories: name,
    dependencies: [harness, lab['uses'], lab.get('main_uses', [])],
    kwargs: as_program,
  )
endforeach

# One process for each test case, so that a skip shows as a skip and a hang has a name.
foreach entry : test_programs
  text = ''
  foreach source : entry['sources']
    text += fs.read(source)
  endforeach
  foreach line : text.split('\n')
    if line.startswith('TEST_CASE("')
      title = line.split('"')[1]
      test(title, entry['program'],
        args: title.replace(',', '\\,'), suite: entry['suite'], timeout: 120)
    endif
  endforeach
endforeach

run_target('plots', command: [lab_command, 'plot'])
