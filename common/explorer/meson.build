engine_sources = []
foreach part : ['bounded_agenda', 'bounded_turns', 'calls', 'cells', 'checks', 'clock', 'complete_driver',
    'complete_retries', 'complete_trust', 'complete_twins', 'complete_workers', 'dependencies', 'fibers', 'formats', 'graph',
    'heap', 'hooks', 'leftovers', 'libc', 'livelock', 'loops', 'membarrier', 'memory', 'operations',
    'orders', 'own_flags', 'record', 'samples', 'schedule', 'scheduler', 'scopes', 'seq_cst', 'stacks', 'strings',
    'stuck', 'sync']
  engine_sources += files('engine' / part + '.cpp')
endforeach
# Fortified, longjmp() refuses to go from one stack to another.
engine_args = ['-g1', '-fno-omit-frame-pointer', unfortified]

# As one file, which is both quicker to compile and quicker to run.
engine = static_library('explorer-engine', engine_sources, cpp_args: engine_args + ['-w'], pic: false,
  override_options: ['optimization=2', 'unity=on', 'unity_size=100'])

# The code under test becomes a shared object, as it does for ./lab explore, and with its flags.
# The linker's flags are in a file, since they name each call that the built engine has a model of.
compiling = run_command(for_meson, 'explorer-cflags', cc.get_id(), kwargs: asking_the_tool)
linking = custom_target(output: 'ldflags', input: engine, capture: true, env: python_environment,
  command: [for_meson, 'explorer-ldflags', '@INPUT@'], depend_files: '../course/exploring/linking.py')
# It is built in three steps, and the objects of the first are assembly.
as_assembly = {
  'c_args': compiling.stdout().strip().split('\n') + ['-S', '-Wno-conversion', '-Wno-sign-conversion',
    '-Dpthread_create=refuse_pthread_create'] + cc.get_supported_arguments('-Qunused-arguments'),
  'override_options': ['optimization=0'],
  'build_by_default': false,
}
as_marked = {
  'command': [python, '-P', '-m', 'course.exploring.assembling', '@OUTPUT@', '@INPUT@', '--', cc.cmd_array()],
  'env': python_environment,
  'depend_files': files('../course/exploring/liveness.py', '../course/exploring/marks.py'),
}
as_subject = {
  'name_prefix': '',
  'link_args': ['@common/explorer/ldflags'],
  'link_depends': linking,
  'link_language': 'c',
  'override_options': ['b_lundef=false', 'b_asneeded=false'],
}
as_explorer = {'export_dynamic': true, 'override_options': ['optimization=0', 'b_asneeded=false']}

# For a scenario that is run by hand, or by Meson: where the course tool is.
reporter = configure_file(output: 'reporter.h', configuration: {
  'COURSE_TOOL': '"@0@"'.format(python_environment['PYTHONPATH'].replace('\\', '\\\\').replace('"', '\\"'))})

explorer = declare_dependency(
  link_whole: [
    engine,
    static_library('explorer',
      'expect.cpp', 'names.cpp', 'scenario.cpp', 'scenario_search.cpp', reporter,
      cpp_args: engine_args, include_directories: common_includes, dependencies: catch2,
      override_options: ['optimization=1'] + one_file),
  ],
  dependencies: [test_main, dependency('dl')],
)

program_sources = []
foreach part : ['cxx_exceptions', 'cxx_library', 'cxx_threads', 'descriptors', 'lifetime', 'process',
    'unmodelled']
  program_sources += files('program' / part + '.cpp')
endforeach
# ./lab explore builds its runtime without Meson. This is for the warnings, the linter and editors.
static_library('explore-runtime', engine_sources, program_sources,
  'command/estimate.cpp', 'command/main.cpp', 'command/watchdog.cpp',
  build_by_default: false, kwargs: as_test)

sources = files('test_findings.cpp', 'test_litmus.cpp')
assembly = static_library('explorer-test', 'subject.c', include_directories: common_includes,
  kwargs: as_assembly)
marked = custom_target(output: 'explorer-test.o', kwargs: as_marked,
  input: assembly.extract_all_objects(recursive: false))
subject = shared_library('explorer-test', marked, kwargs: as_subject)
program = executable('explorer-test', sources, link_with: subject, dependencies: explorer,
  kwargs: as_explorer)
test_programs += {'suite': 'explorer', 'program': program, 'sources': sources}

foreach example : ['barrier_phases', 'cas_counter', 'lossy_counters', 'mcs_lock', 'mutex_sum',
    'same_threads', 'stack', 'store_buffers', 'ticket_lock']
  executable('bench-' + example, 'bench' / example + '.c', dependencies: threads,
    build_by_default: false) # for the linter, and for editors
endforeach
benchmark('against genmc', python, args: ['-P', '-m', 'course.exploring.benchmark'],
  env: python_environment, suite: 'explorer', timeout: 1800)
