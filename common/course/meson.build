# The tool's tests concern only its maintainers, so they run only when asked for, by --suite tool.
add_test_setup('labs', exclude_suites: ['tool', 'long'], is_default: true)

# Looked for when the test runs, because it may be installed after the build is set up.
pytest = '''
  found=$(command -v pytest-3 || command -v pytest) && exec "$found" "$@"
  echo "skipped: pytest is not installed"; exit 77'''

# Each takes a minute or more, so .ci/audit.py runs them, and only when they are due.
long = ['accidents', 'blame', 'explore', 'explorer', 'grade', 'guest_drives', 'handout', 'launchers',
  'learner', 'manifest', 'peers', 'rdma', 'sandbox', 'strangers', 'take_away']
# These load the machine, read the disk's counters, or set limits that count all of a user's processes.
alone = ['accidents', 'blame', 'drive', 'programs', 'run']

foreach subject : long + [
  'drive', 'programs', 'run',
  'audit', 'catalog', 'compare', 'docs', 'drive_report', 'explore_code', 'explore_examples',
  'explore_lifetimes', 'explore_loops', 'explore_model', 'explore_reductions', 'explore_report',
  'explore_twins',
  'gradebook', 'guest', 'import', 'import_apart', 'listings', 'pages', 'results', 'servers', 'site',
  'submissions', 'summary', 'systems', 'topology', 'verdicts', 'writing',
]
  test(subject, find_program('sh'),
    args: ['-c', pytest, 'sh', '-q', '-rs', '-p', 'no:cacheprovider',
           files('tests' / 'test_' + subject + '.py')],
    env: {
      'FASTPATH_BUILD': meson.project_build_root(),
      'PYTHONPATH': meson.current_source_dir() / '..',
      'PYTHONDONTWRITEBYTECODE': '',
      'PYTHONPYCACHEPREFIX': meson.current_build_dir() / 'bytecode',
    },
    depends: [programs, probe, sampling_probe, cpus, disks, refuse],
    suite: subject in long ? 'long' : 'tool',
    is_parallel: subject not in alone,
    priority: subject in alone ? -1 : 1,
    timeout: 900,
  )
endforeach

# The tests compile these for themselves. Here they are for the linter, and for editors.
static_library('troubles', 'tests/slow/troubles/rdma.c', 'tests/slow/troubles/storage.c',
  build_by_default: false)
foreach example : ['chase_lev.c', 'michael_scott.c', 'seqlock.c', 'treiber.c', 'concurrent_queue.cpp',
    'loops.c', 'reader_writer_queue.cpp']
  executable('explored-' + example.split('.')[0], 'tests/explored' / example, dependencies: threads,
    build_by_default: false)
endforeach
if ck.found()
  foreach client : ['ck_epoch_client', 'ck_ring', 'ck_sequence', 'ck_stack']
    executable('explored-' + client, 'tests/explored' / client + '.c',
      dependencies: [threads, ck_rival], build_by_default: false)
  endforeach
endif
