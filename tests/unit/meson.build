simulation = static_library(
  'simulation',
  'fixture.c',
  'simulated_link.c',
  include_directories: src_include,
  dependencies: cmocka,
)

foreach topic : ['keys', 'lock', 'queue', 'random', 'recovery', 'timers', 'transfer', 'unreliable']
  program = executable(
    topic + '_test',
    topic + '_test.c',
    include_directories: src_include,
    link_with: [simulation, core],
    dependencies: [cmocka, threads],
  )
  test('unit-' + topic, program)
endforeach
