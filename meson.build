project('fastpath-labs', 'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'warning_level=2', 'optimization=3', 'debug=true'],
)

lockfree_only = get_option('lockfree_only')
cc = meson.get_compiler('c')
fs = import('fs')
threads = dependency('threads')
dl = dependency('dl') # a library of its own before glibc 2.34
if not lockfree_only
  add_languages('cpp', native: false)
  cxx = meson.get_compiler('cpp')
  # A lab that lacks one of these is left out: see `packages` in its lab.toml.
  liburing = dependency('liburing', version: '>=2.3', required: false, include_type: 'system')
  zlib = dependency('zlib', method: 'pkg-config', required: false, include_type: 'system')
  # Not has_headers, whose "no" Meson remembers after the package has been installed.
  has_libaio = run_command('sh', files('common/install/packages.sh'), 'missing', 'libaio-dev',
    check: true).stdout() == ''
  libaio = has_libaio ? cc.find_library('aio') : dependency('', required: false)
endif

add_project_arguments('-D_GNU_SOURCE', language: ['c', 'cpp'])
add_project_arguments('-Wshadow', '-Wconversion', '-Wstrict-prototypes', language: 'c')
# A designated initialiser leaves the rest zero on purpose.
add_project_arguments('-Wno-missing-field-initializers', language: ['c', 'cpp'])
# gcc warns that ThreadSanitizer ignores fences. No lab hands data over by a fence alone.
add_project_arguments(cc.get_supported_arguments('-Wno-tsan'), language: 'c')
if host_machine.cpu_family() == 'x86_64'
  add_project_arguments('-mcx16', language: 'c') # the 16-byte CAS
endif

# Programs are optimised across files, so that a module boundary costs nothing on the clock.
lto = get_option('b_sanitize') == 'none' ? ['-flto'] : []
as_program = {'c_args': lto, 'link_args': lto + ['-O' + get_option('optimization')]}
# For what must run, or be loaded, where no sanitizer's runtime is.
unsanitized = {'override_options': ['b_sanitize=none']}

subdir('common')
subdir('labs')
if '105-uring-basics' in labs # whose engine it uses
  subdir('tools/drive')
endif

# Last, because the tool's tests run the labs' programs.
if not lockfree_only
  subdir('common/testing/cases')
  if fs.is_dir('common/course/tests') # a handout has none
    subdir('common/course')
  endif
  subdir('common/install')
endif
