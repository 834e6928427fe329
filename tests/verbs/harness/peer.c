#include "peer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "objects.h"
#include "thread.h"

#define MAX_PEERS 256
#define PEER_HOST "TEST_PEER_HOST"

struct peer {
    void (*body)(void);
    int near_end;
    int far_end;
    pid_t process; /* 0 for a thread */
    pthread_t thread;
    bool ended;
};

static struct peer peers[MAX_PEERS];
static size_t peer_count;
static thread_local struct peer *selected;
static thread_local int channel = -1;
static thread_local bool responding;

bool is_requester(void)
{
    return !responding;
}

bool is_responder(void)
{
    return responding;
}

void peer_select(struct peer *peer)
{
    selected = peer;
    channel = peer->near_end;
}

void peer_adopt(int connection, bool as_responder)
{
    channel = connection;
    responding = as_responder;
}

void exchange(const void *mine, void *theirs, size_t size)
{
    show_order_of_buffers();
    assert_int_equal(send(channel, mine, size, MSG_NOSIGNAL), size);
    assert_int_equal(recv(channel, theirs, size, MSG_WAITALL), size);
    show_order_of_buffers();
}

void barrier(void)
{
    char token = 0;

    exchange(&token, &token, sizeof(token));
}

/* A last barrier, which a side that has exited passes too. A byte here is an unmatched call. */
static void take_leave(void)
{
    char unmatched;

    assert_ok(shutdown(channel, SHUT_WR));
    assert_int_equal(recv(channel, &unmatched, sizeof(unmatched), 0), 0);
}

static void *respond(void *argument)
{
    const struct peer *self = argument;
    size_t scope = scope_begin();

    responding = true;
    channel = self->far_end;
    self->body();
    take_leave();
    scope_end(scope);
    assert_ok(close(channel));
    return nullptr;
}

static struct peer *new_peer(void (*body)(void))
{
    int ends[2];

    assert_true(peer_count < MAX_PEERS);
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    peers[peer_count] = (struct peer){.body = body, .near_end = ends[0], .far_end = ends[1]};
    peer_select(&peers[peer_count++]);
    return selected;
}

bool peers_are_remote(void)
{
    return getenv(PEER_HOST);
}

/* The fabric's path is relative, so it changes with the directory. */
static void move_to(const char *host)
{
    assert_ok(chdir(host));

    int namespace = open("namespace", O_RDONLY | O_CLOEXEC);
    assert_return_code(setns(namespace, CLONE_NEWNET), errno);
    assert_ok(close(namespace));
    forget_device();
}

static struct peer *fork_on(const char *host, void (*body)(void))
{
    struct peer *peer = new_peer(body);

    peer->process = fork_beside_threads();
    assert_return_code(peer->process, errno);
    if (!peer->process) {
        watch_process();
        if (host)
            move_to(host);
        assert_ok(close(peer->near_end));
        respond(peer);
        _exit(EXIT_SUCCESS);
    }
    assert_ok(close(peer->far_end));
    return peer;
}

struct peer *peer_fork(void (*body)(void))
{
    return fork_on(getenv(PEER_HOST), body);
}

struct peer *peer_fork_here(void (*body)(void))
{
    return fork_on(nullptr, body);
}

struct peer *peer_thread(void (*body)(void))
{
    struct peer *peer = new_peer(body);

    assert_ok(pthread_create(&peer->thread, nullptr, respond, peer));
    assert_ok(pthread_setname_np(peer->thread, "peer thread")); /* see fork_beside_threads() */
    return peer;
}

static int wait_for_process(int options)
{
    int status;

    assert_int_equal(waitpid(selected->process, &status, options), selected->process);
    return status;
}

static void signal_process(int signal_number)
{
    assert_true(selected->process > 0);
    assert_ok(kill(selected->process, signal_number));
}

static void hang_up(void)
{
    assert_ok(close(channel));
    selected->ended = true;
}

void peer_join(void)
{
    take_leave();
    if (selected->process)
        assert_int_equal(wait_for_process(0), W_EXITCODE(EXIT_SUCCESS, 0));
    else
        assert_ok(pthread_join(selected->thread, nullptr));
    hang_up();
}

void peer_join_all(void)
{
    for (size_t i = 0; i < peer_count; i++) {
        peer_select(&peers[i]);
        if (!selected->ended)
            peer_join();
    }
}

void peer_kill(void)
{
    signal_process(SIGKILL);
    assert_int_equal(wait_for_process(0), W_EXITCODE(0, SIGKILL));
    hang_up();
}

void peer_stop(void)
{
    signal_process(SIGSTOP);
    assert_int_equal(wait_for_process(WUNTRACED), W_STOPCODE(SIGSTOP));
}

void peer_continue(void)
{
    signal_process(SIGCONT);
}

void await_death(void)
{
    for (;;)
        pause();
}
