# Makes a Meson test of each TEST_CASE in `test_programs`, so that a skip shows as a skip and a hang
# has a name. An entry there has a `program`, its `sources`, and the `suite` that its cases belong to.
foreach entry : test_programs
  listed = run_command(python, '-P', '-m', 'course.case_titles', entry['sources'], kwargs: asking_the_tool)
  foreach line : listed.stdout().strip('\n').split('\n')
    fields = line.split('\t')
    title = fields[0]
    only_this_case = fields[1]
    tags = fields[2]
    if tags.contains('[nvme]')
      test(title, python, args: ['-P', '-m', 'guest', '--else-on-nvme', '--', entry['program'], only_this_case],
        env: python_environment, suite: entry['suite'], timeout: 1200)
    else
      test(title, entry['program'], args: only_this_case, suite: entry['suite'], timeout: 120)
    endif
  endforeach
endforeach
