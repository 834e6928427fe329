# Clients of libefa, which run under `softhca run --device efa,efa`.
efa_harness = declare_dependency(
  include_directories: '../verbs',
  link_with: harness,
  dependencies: [client_dependencies, dependency('libefa')],
)

srd = static_library('srd', 'srd.c', dependencies: efa_harness, override_options: ['b_lto=false'])

foreach name : ['efadv', 'error', 'option', 'peers', 'refusal', 'transfer']
  program = executable(
    name,
    name + '_test.c',
    link_with: srd,
    dependencies: efa_harness,
    override_options: ['b_lto=false'],
  )
  test('efa-' + name, program)
endforeach
