# The Python files beside these run them, in surroundings that they set up.
sweeping = files('fabric.c', 'heap.c', 'scarcity.c')

foreach name, sources : {
  'verbs': [sweeping, 'verbs_test.c'],
  'cm': [sweeping, 'cm_test.c'],
  'closing': 'closing_test.c',
  'deletion': ['fabric.c', 'deletion_test.c'],
  'client': 'client.c',
}
  executable(
    name,
    sources,
    include_directories: include_directories('../cm'),
    link_with: cm_support,
    dependencies: cm_dependencies,
    export_dynamic: true,
    override_options: ['b_lto=false'],
  )
endforeach

executable('confine', 'confine.c', override_options: ['b_lto=false'])
