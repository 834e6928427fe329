# What is installed outside softhca's own directory. `make uninstall` lists it too.

configure_file(
  input: 'softhca.pc.in',
  output: 'softhca.pc',
  configuration: {'VERSION': meson.project_version()},
  install_dir: 'lib/pkgconfig',
)

manual = {'cli.md': 'softhca.1'}
foreach topic : [
  'capture',
  'check',
  'connections',
  'debugging',
  'differences',
  'discovery',
  'efa',
  'faults',
  'features',
  'hns',
  'monitoring',
  'network',
  'recipes',
]
  manual += {topic + '.md': 'softhca-@0@.7'.format(topic)}
endforeach

sources = []
pages = []
page_dirs = []
foreach source, page : manual
  sources += '../docs' / source
  pages += page
  page_dirs += 'share/man/man' + page.split('.')[1]
endforeach
custom_target(
  'manual',
  input: sources,
  output: pages,
  command: [find_program('manual.py'), meson.project_version(), '@INPUT@', '--to', '@OUTPUT@'],
  install: true,
  install_dir: page_dirs,
)

# They are made from `softhca --help`, which a cross build can run only with an emulator.
if meson.can_run_host_binaries()
  help_text = custom_target('help', output: 'help.txt', command: [cli, '--help'], capture: true)
  generator = find_program('completion/generate.py')
  foreach shell, place : {
    'bash': ['share/bash-completion/completions', 'softhca'],
    'fish': ['share/fish/vendor_completions.d', 'softhca.fish'],
    'zsh': ['share/zsh/site-functions', '_softhca'],
  }
    custom_target(
      shell + '-completion',
      input: ['completion/softhca.@0@.in'.format(shell), help_text],
      output: place[1],
      command: [generator, shell, '@INPUT@'],
      capture: true,
      install: true,
      install_dir: place[0],
    )
  endforeach
endif
