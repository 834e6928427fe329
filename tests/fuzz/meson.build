# README.md describes these. Every build compiles them, and only one with sanitizers links them.
fuzz_targets = static_library(
  'fuzz_targets',
  'cm.c',
  'ends.c',
  'forgery.c',
  'input.c',
  'options.c',
  'program.c',
  'rings.c',
  'roce.c',
  'targets.c',
  'wire.c',
  'world.c',
  include_directories: src_include,
)

fuzz_link_args = []
foreach name : [
  'clock_gettime',
  'log_line',
  'port_init',
  'pthread_create',
  'pthread_join',
  'pthread_once',
  'random_u64',
  'socket',
  'udp_add_numbers',
  'udp_close',
  'udp_open',
  'udp_restore_roll',
  'wait_step',
]
  fuzz_link_args += '-Wl,--wrap=' + name
endforeach

has_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')

executable(
  'fuzzer',
  has_libfuzzer ? [] : 'replay.c',
  meson.project_source_root() / 'src/cli/options.c',
  objects: librdmacm.extract_objects(cm_sources),
  include_directories: src_include,
  link_whole: fuzz_targets,
  link_with: core,
  link_args: fuzz_link_args + (has_libfuzzer ? ['-fsanitize=fuzzer'] : []),
  dependencies: threads,
  build_by_default: get_option('b_sanitize').startswith('address'),
)
