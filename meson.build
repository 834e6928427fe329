project(
  'softhca',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_lto=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSOFTHCA_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wvla',
  language: 'c',
)

threads = dependency('threads')
src_include = include_directories('src')
# The products use rdma-core's headers and never its libraries; test clients use both.
system_verbs = dependency('libibverbs')
verbs_headers = system_verbs.partial_dependency(compile_args: true, includes: true)

subdir('src')
