project(
  'softhca',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  # gnu2x is the only name that Debian's meson has for C23.
  default_options: ['c_std=gnu2x', 'warning_level=2', 'buildtype=debugoptimized', 'b_lto=true'],
)

cc = meson.get_compiler('c')
if cc.get_id() == 'gcc'
  assert(cc.version().version_compare('>= 16'), 'softhca needs GCC 16 or later: set CC to it')
  # Otherwise an initialiser leaves the rest of a union as it was, and packets would carry it.
  add_project_arguments('-fzero-init-padding-bits=unions', language: 'c')
endif
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSOFTHCA_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wvla',
  '-Wno-missing-field-initializers',
  language: 'c',
)

threads = dependency('threads')
src_include = include_directories('src')
public_include = include_directories('include')
# The products use rdma-core's headers and never its libraries; test clients use both.
system_verbs = dependency('libibverbs')
verbs_headers = system_verbs.partial_dependency(compile_args: true, includes: true)
rdmacm_headers = dependency('librdmacm').partial_dependency(compile_args: true, includes: true)

subdir('src')
subdir('src/cli')
subdir('src/demo')
subdir('src/shim')
subdir('src/abi')
subdir('src/python')

# Beside the libraries, where the header hides rdma-core's only from a compiler that is sent there.
install_data('include/infiniband/hnsdv.h', install_dir: product_dir / 'include/infiniband')

# The build tree has both in the same places, as links to the source.
foreach name, source : {'include': 'include', 'python': 'src/python'}
  link = meson.current_build_dir() / 'src/abi' / name
  run_command('ln', '-sfnT', meson.current_source_dir() / source, link, check: true)
endforeach

# `softhca run` puts this directory first in PATH.
programs_dir = meson.current_build_dir() / 'src/abi/bin'
run_command('mkdir', '-p', programs_dir, check: true)
run_command('ln', '-sfn', '../softhca-rdma', programs_dir / 'rdma', check: true)
install_symlink('rdma', pointing_to: '../softhca-rdma', install_dir: product_dir / 'bin')

# The command is a link to the executable beside the libraries, here and where it is installed.
custom_target(
  'softhca-link',
  input: cli,
  output: 'softhca',
  command: ['ln', '-sf', '@INPUT@', '@OUTPUT@'],
  build_by_default: true,
)
install_symlink('softhca', pointing_to: '..' / product_dir / 'softhca', install_dir: 'bin')

subdir('packaging')
subdir('bench')
if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
