#include "thread.h"

#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "objects.h"

#define TURNS_PER_YIELD 4096
#define NAME_SIZE 32

static void *run(void *argument)
{
    struct thread *self = argument;
    size_t scope = scope_begin();

    assert_ok(pthread_setname_np(pthread_self(), "test thread"));
    self->id = gettid();
    self->body(self->argument);
    scope_end(scope);
    return nullptr;
}

struct thread *thread_start(void (*body)(void *), void *argument)
{
    struct thread *thread = new_memory(sizeof(*thread));

    thread->body = body;
    thread->argument = argument;
    assert_ok(pthread_create(&thread->handle, nullptr, run, thread));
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

/* False if the thread has ended. */
static bool read_name(const char *path, char name[NAME_SIZE])
{
    FILE *file = fopen(path, "re");
    bool found = file && fgets(name, NAME_SIZE, file);

    if (file)
        assert_ok(fclose(file));
    return found;
}

static size_t count_threads_with_our_name(void)
{
    char ours[NAME_SIZE];
    char theirs[NAME_SIZE];
    size_t count = 0;
    glob_t paths;

    assert_true(read_name("/proc/thread-self/comm", ours));
    assert_ok(glob("/proc/self/task/*/comm", GLOB_NOSORT, nullptr, &paths));
    for (size_t i = 0; i < paths.gl_pathc; i++)
        count += read_name(paths.gl_pathv[i], theirs) && !strcmp(ours, theirs);
    globfree(&paths);
    return count;
}

/* A thread that is starting holds locks of AddressSanitizer's, which a child would never get. It
 * has its creator's name until it has started. ThreadSanitizer's own thread keeps that name. */
pid_t fork_beside_threads(void)
{
    while (!__has_feature(thread_sanitizer) && count_threads_with_our_name() > 1)
        sched_yield();
    return fork();
}

void relax(void)
{
    static thread_local unsigned turns;

    if (++turns % TURNS_PER_YIELD == 0)
        sched_yield();
}
