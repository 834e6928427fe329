shim_sources = files(
  '../base/log.c',
  '../base/pages.c',
  '../base/system.c',
  '../link/fabric_dir.c',
  '../link/traffic.c',
  '../sysfs/counters.c',
  '../sysfs/lease.c',
  'glob.c',
  'lookup.c',
  'open.c',
  'paths.c',
  'wrap.c',
)
exit_sources = files('exit.c', 'wrap.c')
shim_map = meson.current_source_dir() / 'shim.map'
