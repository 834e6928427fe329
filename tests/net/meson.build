# Clients that need the two hosts which test_clients.py and its neighbours give them.
foreach name : ['exit', 'gathering', 'no_net', 'route', 'sharing', 'target']
  executable(
    name,
    name + '_test.c',
    include_directories: '../cm',
    link_with: cm_support,
    dependencies: cm_dependencies,
    override_options: ['b_lto=false'],
  )
endforeach
