lab = {
  'uses': uring_io,
  'main': files('bench/main.c', 'bench/record.c'),
  'main_uses': pool_io,
  'test': files('tests/test.cpp'),
}

program = executable(name, lab['main'], exercise,
  dependencies: [harness, lab['uses'], lab['main_uses']], kwargs: as_program)

if get_option('b_sanitize') == 'none'
  test('no acknowledged block is lost in a power cut, and a failed sync is reported', python,
    args: [files('tests/power_cut.py'), '--program', program],
    env: python_environment, suite: '106', priority: 1, timeout: 1200)
endif
