core_sources = files(
  'base/log.c',
  'device/model.c',
  'link/local/fabric_dir.c',
)

core = static_library(
  'core',
  core_sources,
  include_directories: src_include,
  dependencies: threads,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
