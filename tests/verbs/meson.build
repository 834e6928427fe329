# These are clients like any other: they link to rdma-core, and run under `softhca run`.
client_dependencies = [system_verbs, cmocka, threads]

harness = static_library(
  'harness',
  'harness/check.c',
  'harness/endpoint.c',
  'harness/expect.c',
  'harness/objects.c',
  'harness/pattern.c',
  'harness/peer.c',
  'harness/post.c',
  'harness/runner.c',
  'harness/thread.c',
  'harness/transfer.c',
  dependencies: client_dependencies,
  override_options: ['b_lto=false'],
)

foreach name : [
  'atomic',
  'blocking',
  'buffer',
  'cq',
  'datagram',
  'device',
  'fork',
  'gid',
  'guest',
  'handle',
  'largest_message',
  'length_error',
  'limit',
  'memory',
  'notification',
  'ordering',
  'peer_loss',
  'protection',
  'retry',
  'revocation',
  'srq',
  'state_effect',
  'state_table',
  'stream',
  'thread',
  'transfer',
  'work_queue',
]
  program = executable(
    name,
    name + '_test.c',
    link_with: harness,
    dependencies: client_dependencies,
    override_options: ['b_lto=false'],
  )
  test(name, program)
endforeach
