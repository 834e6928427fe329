# Clients of libhns, which run under `softhca run --device hns`. They link to ours, since rdma-core's
# has no DCA.
hns_harness = declare_dependency(
  include_directories: [public_include, include_directories('../verbs')],
  link_with: [harness, libhns],
  dependencies: client_dependencies,
)

foreach name : ['api', 'attach', 'pool']
  program = executable(
    name,
    name + '_test.c',
    'dca.c',
    dependencies: hns_harness,
    override_options: ['b_lto=false'],
  )
  test('hns-' + name, program)
endforeach
