#include "thread.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "objects.h"

#define TURNS_PER_YIELD 4096

static void *run(void *argument)
{
    struct thread *self = argument;
    size_t scope = scope_begin();

    self->id = gettid();
    self->body(self->argument);
    scope_end(scope);
    return NULL;
}

struct thread *thread_start(void (*body)(void *), void *argument)
{
    struct thread *thread = new_memory(sizeof(*thread));

    thread->body = body;
    thread->argument = argument;
    assert_ok(pthread_create(&thread->handle, NULL, run, thread));
    while (!thread->id)
        relax();
    return thread;
}

void *thread_join(struct thread *thread)
{
    void *result;

    assert_ok(pthread_join(thread->handle, &result));
    return result;
}

void await_sleep(pid_t id)
{
    char path[64];
    char status[4096] = "";

    (void)snprintf(path, sizeof(path), "/proc/self/task/%d/status", id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    assert_return_code(file, errno);
    while (!strstr(status, "State:\tS")) {
        sched_yield();
        assert_return_code(pread(file, status, sizeof(status) - 1, 0), errno);
    }
    assert_ok(close(file));
}

void relax(void)
{
    static _Thread_local unsigned turns;

    if (++turns % TURNS_PER_YIELD == 0)
        sched_yield();
}
