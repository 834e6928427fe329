verbs_sources = files(
  'ah.c',
  'batch.c',
  'cq.c',
  'device.c',
  'events.c',
  'kernel.c',
  'mr.c',
  'names.c',
  'pd.c',
  'poll.c',
  'post.c',
  'qp.c',
  'qp_attributes.c',
  'query.c',
  'rates.c',
  'srq.c',
  'unsupported.c',
  'views.c',
)

verbs_versions = static_library(
  'versions',
  'versions.c',
  include_directories: src_include,
  dependencies: verbs_headers,
  override_options: ['b_lto=false'],
  pic: true,
)
