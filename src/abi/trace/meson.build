# Each library has its own copy, and its own table of calls: see untraced.h.
tracer = static_library(
  'tracer',
  'formats.c',
  'line.c',
  'trace.c',
  include_directories: [public_include, src_include],
  dependencies: [verbs_headers, rdmacm_headers],
  override_options: ['b_lto=false'], # or it would be compiled for each of them
  pic: true,
)
trace_sources = files('exports.c')
trace_operations = files('operations.c')
trace_args = {}
foreach name : ['verbs', 'rdmacm', 'efa', 'hns']
  trace_args += {
    name: ['-DTRACED_CALLS="abi/trace/@0@_calls.h"'.format(name), '-includeabi/trace/untraced.h'],
  }
endforeach
