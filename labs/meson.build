lab_names = [
  '101-sync-pwrite',
  '102-direct-io',
  '103-thread-pool',
  '104-libaio',
  '105-uring-basics',
  '106-uring-durable',
  '107-uring-tuned',
  '108-uring-sockets',
  '109-nvme',
  '110-block-layer',
  '111-zero-copy',
  '201-atomics',
  '202-aba',
  '203-tagged-freelist',
  '204-refcount-freelist',
  '205-hazard-pointers',
  '206-ebr',
  '207-rcu',
  '208-slab',
  '209-spsc-queue',
  '210-ticket-queue',
  '211-mpmc-queue',
  '212-rcu-kv',
  '213-locks',
  '214-work-stealing',
  '301-verbs-resources',
  '302-qp-states',
  '303-send-recv',
  '304-read-write',
  '305-bandwidth',
  '306-failures',
  '307-rdma-cm',
  '308-many-peers',
  '401-dynamic-linking',
  '402-replicated-log',
  '403-profiling',
]

# Each lab.toml, as the course tool reads it. Naming the files has Meson look again when one changes.
descriptions = []
foreach name : lab_names
  descriptions += files(name / 'lab.toml')
endforeach
about = {}
foreach line : run_command(for_meson, 'labs', descriptions, kwargs: asking_the_tool).stdout().strip('\n').split('\n')
  fields = line.split('\t')
  values = []
  foreach index : range(2, fields.length())
    values += fields[index]
  endforeach
  about += {fields[0]: about.get(fields[0], {}) + {fields[1]: values}}
endforeach

# A lab's meson.build is given `name`, and from its lab.toml the files `exercise` and `parts`. It
# makes its benchmark, as `program`, and sets `lab` to a dictionary of:
#   uses      everything else that its benchmark and its tests are built with
#   main      the sources of the benchmark alone
#   test      the sources of the tests
# and, where needed:
#   main_uses, test_link_args
#   support         what its tests are linked with, if not the checks of its track
#   scenarios       the sources of its tests for the schedule explorer
#   scene           C sources that are compiled for the explorer with the exercise, and scene_uses
#   preloaded_into  if the exercise is a shared library: the program that its tests load it into
labs = {}
left_out = {}
foreach name : lab_names
  if lockfree_only and not name.startswith('2')
    continue
  elif about[name]['missing'].length() > 0
    left_out += {name: 1}
    test('every case of ' + name, find_program('sh'), suite: name.split('-')[0],
      args: ['-c', 'echo "skipped: $0 is not installed, or is too old"; exit 77', about[name]['missing']])
    continue
  endif
  exercise = files(name / about[name]['exercise'][0])
  # In a handout that is the starter, and the course tool writes the student's answer over this copy.
  foreach own_copy : about[name]['own_copy']
    exercise = configure_file(input: exercise, output: own_copy, copy: true)
  endforeach
  parts = []
  foreach part : about[name]['parts']
    parts += files(name / part)
  endforeach
  subdir(name)
  labs += {name: lab + {'exercise': exercise, 'parts': parts, 'program': program}}
endforeach
# So that the course tool can have Meson look again, once the packages are there.
configure_file(output: 'left-out', configuration: left_out)

# For a lab with one of these needs: what Python is told, so that it runs a program where that is met.
launchers = {}
if not lockfree_only
  launchers = {
    'rdma': on_rdma_device,
    'guest-drives': ['-P', '-m', 'guest', '--nvme'],
    'perf-events': ['-P', '-m', 'guest', '--unless', sampling_probe],
  }
endif
launcher_of = {}
foreach name, lab : labs
  foreach need : about[name]['guests'][0] == '0' ? about[name]['needs'] : ['rdma']
    launcher_of += need in launchers ? {name: launchers[need]} : {}
  endforeach
endforeach

programs = []
examples = []
foreach name, lab : labs
  programs += lab['program']
  guests = about[name]['guests'][0].to_int()
  as_benchmark = {'suite': name.split('-')[0], 'timeout': 0, 'verbose': true}
  if name in launcher_of
    disk = 'scratch-file' in about[name]['needs'] ? ['--disk', meson.current_build_dir()] : []
    benchmark(name, python, env: python_environment, kwargs: as_benchmark,
      args: [launcher_of[name], guests == 2 ? '--pair' : [], disk, '--', lab['program']])
  else
    benchmark(name, lab['program'], kwargs: as_benchmark)
  endif
  # People build an example with the lesson's cc line. This is for the warnings, and for editors.
  examples += executable(name.split('-')[0] + '-example', about[name]['example_sources'],
    build_by_default: false, include_directories: about[name]['example_includes'],
    link_args: about[name]['example_flags'], dependencies: threads)
  # A handout has none. Those of the RDMA labs connect through librdmacm, which a lab may do without.
  if fs.exists(name / 'in_one_file.c') and (guests == 0 or cc.has_header('rdma/rdma_cma.h'))
    examples += static_library(name.split('-')[0] + '-in-one-file', name / 'in_one_file.c',
      build_by_default: false)
  endif
  if about[name]['demos'].length() > 0
    examples += static_library(name.split('-')[0] + '-demos', about[name]['demos'],
      build_by_default: false, include_directories: [name, about[name]['example_includes']])
  endif
endforeach
alias_target('examples', examples)
run_target('plots', command: [lab_command, 'plot'])
if lockfree_only
  subdir_done()
endif

# A field that the code forgets to set is then garbage on every run, and not zero by luck.
poisoned_locals = cc.get_supported_arguments('-ftrivial-auto-var-init=pattern')

# Older compilers warn of these slips, and newer ones refuse them. Under all, the tests are to decide.
as_answer = cc.get_id() == 'gcc' and cc.version().version_compare('>=14') ? ['-fpermissive'] : []
if cc.get_id() == 'clang'
  as_answer += '-Wno-unknown-warning-option'
  foreach slip : ['implicit-function-declaration', 'implicit-int', 'int-conversion', 'return-type',
                  'return-mismatch', 'incompatible-pointer-types', 'incompatible-function-pointer-types']
    as_answer += '-Wno-error=' + slip
  endforeach
endif

foreach name, lab : labs
  number = name.split('-')[0]
  uses_rdma = about[name]['guests'][0] != '0'
  headers = lab['uses'].partial_dependency(compile_args: true, includes: true)
  support = 'scenarios' in lab ? stress_checks : storage_checks
  support = lab.get('support', uses_rdma ? rdma_checks : support)

  # The course tool overwrites this placeholder with a learner's answer, a starter or a planted mistake,
  # so that each is built exactly as the reference is, by compiling one file.
  variant = configure_file(output: number + '-variant.c', configuration: {'PLACEHOLDER': 1})
  # Where the tests need the place of a private field, layout.c includes the exercise and tells them.
  has_layout = fs.exists(name / 'tests/layout.c')
  subjects = {
    'reference': has_layout ? files(name / 'tests/layout.c') : lab['exercise'],
    'variant': has_layout ? files(name / 'tests/layout.c') : variant,
  }
  subject_args = {
    'reference': ['-DEXERCISE="@0@"'.format((about[name]['own_copy'] + about[name]['exercise'])[0])],
    'variant': [f'-DEXERCISE="@number@-variant.c"'] + as_answer,
  }

  test_object = static_library(number + '-cases', lab['test'],
    include_directories: name,
    dependencies: [support.partial_dependency(compile_args: true, includes: true), headers],
    kwargs: as_test,
  )
  with_tests = {
    'link_whole': test_object,
    'link_language': 'cpp',
    'link_args': lab.get('test_link_args', []),
    'include_directories': name,
    'dependencies': [support, lab['uses']],
  }
  built = {}
  foreach kind : ['test', 'variant-test', 'variant-debug']
    whose = kind == 'test' ? 'reference' : 'variant'
    level = [kind == 'variant-debug' ? 'optimization=0' : 'optimization=1']
    as_kind = {
      'build_by_default': kind == 'test',
      # Warnings about casts would bury the ones that matter to a learner.
      'c_args': subject_args[whose] + poisoned_locals + (kind == 'test' ? [] : ['-Wno-conversion', '-Wno-sign-conversion']),
      'override_options': level,
    }
    sources = [subjects[whose], lab['parts']]
    if 'preloaded_into' in lab
      module = shared_module(number + '-' + kind, subjects[whose], name_prefix: '',
        include_directories: common_includes, dependencies: dl,
        kwargs: as_kind + {'override_options': level + unsanitized['override_options']})
      as_kind += {'link_depends': [module, lab['preloaded_into']]}
      sources = []
    endif
    built += {kind: executable(number + '-' + kind, sources, kwargs: with_tests + as_kind)}
  endforeach
  if name in launcher_of
    # All its cases together, since each Meson test boots a guest. The first may download a kernel.
    test('every case of ' + name, python,
      args: [launcher_of[name], '--', built['test']],
      env: python_environment, suite: number, timeout: 1200)
  else # common/testing/cases makes a Meson test of each case
    test_programs += {'suite': number, 'program': built['test'], 'sources': lab['test']}
  endif

  executable(number + '-variant-program', variant, lab['parts'], lab['main'],
    build_by_default: false,
    include_directories: name,
    dependencies: [harness, lab['uses'], lab.get('main_uses', [])],
    kwargs: as_program + {'c_args': as_program['c_args'] + as_answer},
  )

  if not can_explore or 'scenarios' not in lab
    continue
  endif
  scenarios = static_library(number + '-scenarios', lab['scenarios'],
    include_directories: [name, common_includes], dependencies: [catch2, headers], kwargs: as_test)
  variant_parts = []
  foreach part : about[name]['parts']
    variant_parts += configure_file(output: f'@number@-variant-@part@', configuration: {'PLACEHOLDER': 1})
  endforeach
  foreach whose : ['reference', 'variant']
    is_reference = whose == 'reference'
    target = number + (is_reference ? '-explore' : '-variant-explore')
    uses = declare_dependency(dependencies: [lab['uses'], lab.get('scene_uses', [])])
    assembly = static_library(target, subjects[whose], lab.get('scene', []),
      is_reference ? lab['parts'] : variant_parts,
      include_directories: [name, common_includes],
      dependencies: uses,
      kwargs: as_assembly + {
        'c_args': as_assembly['c_args'] + subject_args[whose],
        # A weakened order may well draw a warning.
        'override_options': as_assembly['override_options'] + (is_reference ? [] : ['werror=false']),
      })
    marked = custom_target(output: target + '.o', kwargs: as_marked,
      input: assembly.extract_all_objects(recursive: false))
    subject = shared_library(target, marked,
      build_by_default: false,
      dependencies: uses.partial_dependency(links: true, link_args: true),
      # A scene may use the harness's libraries, and clang reads those only if it is told to.
      kwargs: as_subject + {'link_args': as_subject['link_args'] + lto})
    explore = executable(target, link_whole: scenarios, link_with: subject, link_language: 'cpp',
      build_by_default: is_reference, dependencies: scenario_checks, kwargs: as_explorer)
    if is_reference
      test_programs += {'suite': number, 'program': explore, 'sources': lab['scenarios']}
    endif
  endforeach
endforeach
