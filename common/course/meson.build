pytest = find_program('pytest-3', 'pytest', required: false, disabler: true)

# One at a time and with the machine to themselves: they run whole commands, which build and test.
foreach subject : ['docs', 'learner', 'programs', 'proof', 'results', 'run']
  test(subject, pytest,
    args: ['-q', '-rs', '-p', 'no:cacheprovider', files('tests' / 'test_' + subject + '.py')],
    env: {
      'FASTPATH_BUILD': meson.project_build_root(),
      'PYTHONPATH': meson.current_source_dir() / '..',
      'PYTHONDONTWRITEBYTECODE': '1',
    },
    depends: [programs, probe, refuse],
    suite: 'tool',
    is_parallel: false,
    timeout: 900,
  )
endforeach
