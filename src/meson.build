# Calls skip the PLT. Packing neighbouring fields into vectors makes a later load wait for both
# stores, and those go to cache lines that another core holds.
fast_path_args = cc.get_supported_arguments('-fno-plt', '-fno-tree-slp-vectorize', '-mprfchw')

core_sources = files(
  'base/lock.c',
  'base/log.c',
  'base/mappings.c',
  'base/system.c',
  'base/timers.c',
  'device/model.c',
  'link/local/attention.c',
  'link/local/directory.c',
  'link/local/fabric_dir.c',
  'link/local/grants.c',
  'link/local/hello.c',
  'link/local/local.c',
  'link/local/peers.c',
  'link/local/receiving.c',
  'link/local/sending.c',
  'transport/address.c',
  'transport/answers.c',
  'transport/completer.c',
  'transport/completion_queue.c',
  'transport/datagrams.c',
  'transport/keys.c',
  'transport/queue_pair.c',
  'transport/recovery.c',
  'transport/requester.c',
  'transport/responder.c',
  'transport/shortcut.c',
  'transport/transport.c',
)

core = static_library(
  'core',
  core_sources,
  c_args: fast_path_args,
  include_directories: src_include,
  dependencies: threads,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
