# The libraries that stand in for rdma-core's, and the programs that go with them. All are built
# and installed in one directory, which softhca finds as that of its own executable.
subdir('trace')
subdir('check')
subdir('rdmacm')
subdir('verbs')

product_dir = 'lib/softhca'
library_link_args = [
  '-Wl,-z,defs,-z,now,-z,nodelete',
  '-Wl,-Bsymbolic-functions',
  '-Wl,-z,noseparate-code', # every program that starts pays for each mapping
]
version_script = '-Wl,--version-script=' + meson.current_source_dir() / '@0@'

libibverbs = shared_library(
  'ibverbs',
  verbs_sources,
  check_sources,
  trace_sources,
  trace_operations,
  'efa/device.c',
  'hns/device.c',
  c_args: [
    fast_path_args,
    cc.get_supported_arguments('-fno-semantic-interposition'),
    trace_args['verbs'],
  ],
  include_directories: [public_include, src_include],
  dependencies: [verbs_headers, rdmacm_headers, threads],
  link_with: [tracer, core],
  link_whole: verbs_versions,
  link_args: library_link_args + version_script.format('verbs/libibverbs.map'),
  link_depends: 'verbs/libibverbs.map',
  soversion: 1,
  install: true,
  install_dir: product_dir,
)

# It has a copy of the core of its own, for the lane that serves QP 1.
librdmacm = shared_library(
  'rdmacm',
  rdmacm_sources,
  cm_sources,
  trace_sources,
  c_args: trace_args['rdmacm'],
  include_directories: [public_include, src_include],
  dependencies: [verbs_headers, rdmacm_headers, threads],
  link_with: [tracer, core, libibverbs],
  link_whole: rsockets,
  link_args: library_link_args + version_script.format('rdmacm/librdmacm.map'),
  link_depends: 'rdmacm/librdmacm.map',
  soversion: 1,
  install: true,
  install_dir: product_dir,
  install_rpath: '$ORIGIN',
)

foreach name, sources : {
  'efa': files('efa/efadv.c') + trace_sources,
  'hns': files('hns/hnsdv.c') + trace_sources,
  'mlx5': files('mlx5/mlx5dv.c'),
}
  map = '@0@/lib@0@.map'.format(name)
  target = shared_library(
    name,
    sources,
    c_args: trace_args.get(name, []),
    include_directories: [public_include, src_include],
    dependencies: [verbs_headers, rdmacm_headers],
    link_with: [tracer, core],
    link_args: library_link_args + version_script.format(map),
    link_depends: map,
    override_options: ['b_lto=false'], # see unsupported.h
    soversion: 1,
    install: true,
    install_dir: product_dir,
  )
  set_variable('lib' + name, target)
endforeach

# It runs before any constructor, a sanitizer's included, and names its symbols in assembly.
shared_library(
  'softhca-shim',
  shim_sources,
  c_args: ['-fno-sanitize=all', '-fno-lto', '-ffunction-sections'],
  include_directories: src_include,
  gnu_symbol_visibility: 'hidden',
  link_args: library_link_args + ['-Wl,--gc-sections,--version-script=' + shim_map],
  link_depends: shim_map,
  install: true,
  install_dir: product_dir,
)

shared_library(
  'softhca-exit',
  exit_sources,
  c_args: ['-fno-sanitize=all', '-fno-lto'],
  include_directories: src_include,
  gnu_symbol_visibility: 'hidden',
  link_args: library_link_args,
  install: true,
  install_dir: product_dir,
)

cli = executable(
  'softhca',
  cli_sources,
  include_directories: src_include,
  link_with: core,
  install: true,
  install_dir: product_dir,
)

executable(
  'softhca-monitor',
  monitor_sources,
  include_directories: src_include,
  dependencies: [dependency('jansson'), dependency('ncursesw')],
  link_with: core,
  install: true,
  install_dir: product_dir,
)

executable(
  'softhca-rdma',
  rdma_sources,
  include_directories: src_include,
  link_with: core,
  install: true,
  install_dir: product_dir,
)

executable(
  'softhca-demo',
  demo_sources,
  include_directories: src_include,
  dependencies: [verbs_headers, threads],
  link_with: libibverbs,
  install: true,
  install_dir: product_dir,
  install_rpath: '$ORIGIN',
)
