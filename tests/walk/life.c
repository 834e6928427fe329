#include "life.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calm.h"
#include "dice.h"
#include "harness/expect.h"
#include "harness/peer.h"
#include "harness/thread.h"

#define PROGRAM "/proc/self/exe"
#define AS_WALKERS "--as-walkers"
#define AS_NOTHING "--as-nothing"

#ifdef __SANITIZE_ADDRESS__
#define SANITIZED true
#else
#define SANITIZED false
#endif

static int ledger_descriptor;
static struct seat *seat;
static struct walker walkers[MAX_THREADS]; /* the first is the main thread's */
static struct ibv_context *shared_context; /* NULL if each walker opens its own */
static atomic_bool closing;

#define life_log(format, ...)                                                                      \
    history_add(&ledger->history, "life " LIFE_FORMAT " " format,                                  \
                LIFE_ARGUMENTS(this_life) __VA_OPT__(, ) __VA_ARGS__)

void life_exec(int descriptor, const struct seat *on)
{
    char numbers[32];

    (void)snprintf(numbers, sizeof(numbers), "%d,%td", descriptor, on - ledger->seats);
    execl(PROGRAM, "walk", AS_WALKERS, numbers, nullptr);
    abort();
}

/* Returns true if it has become the seat's. It waits with all that it has inherited, which must
 * not make its parent seem alive. */
static bool await_succession(void)
{
    pid_t nobody = 0;
    pid_t self = getpid();
    sigset_t signals;

    /* The supervisor may have made its last look at the seat. */
    if (!atomic_compare_exchange_strong(&seat->heir, &nobody, self) ||
        (ledger->over && atomic_compare_exchange_strong(&seat->heir, &self, 0)))
        return false;
    sigemptyset(&signals);
    sigaddset(&signals, SUCCESSION);
    while (sigtimedwait(&signals, nullptr, &(struct timespec){.tv_sec = 1}) != SUCCESSION)
        if (kill(ledger->supervisor, 0))
            return false;
    return true;
}

/* Returns only in an heir. */
static void be_a_child(void)
{
    exec_gate = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    dice_seed(roll_word(), 0);
    if (one_in(2) && await_succession()) {
        walker_disinherit(walkers);
        return;
    }
    if (one_in(2))
        walker_disinherit(walkers);
    if (one_in(3))
        execl(PROGRAM, "walk", AS_NOTHING, nullptr);
    if (one_in(2))
        exit(EXIT_SUCCESS);
    _exit(EXIT_SUCCESS);
}

/* Returns true in a child that has inherited the seat. */
static bool fork_child(void)
{
    int status;

    /* Other threads could hold locks of AddressSanitizer's, which a child would never get. */
    if (SANITIZED && seat->threads > 1)
        return false;
    while (waitpid(-1, &status, WNOHANG) > 0)
        require(!status, "a forked child ended with status %#x", status);

    pid_t child = SANITIZED ? fork_beside_threads() : fork();
    assert_return_code(child, errno);
    if (!child) {
        be_a_child();
        return true;
    }
    life_log("forks %d", child);
    count(FORKS);
    return false;
}

static void leave(enum order order)
{
    if (atomic_exchange(&seat->leaving, true))
        return;
    life_log("%s", order == EXEC ? "execs" : order == EXIT ? "exits" : "closes and exits");
    count(order == EXEC ? EXECS : EXITS);
    if (order == EXEC) {
        pthread_rwlock_wrlock(&exec_gate);
        life_exec(ledger_descriptor, seat);
    }
    if (order == EXIT)
        exit(EXIT_SUCCESS);
    closing = true;
}

/* Returns true in an heir. */
static bool walk(struct walker *walker)
{
    struct desk *desk = walker->kit.desk;

    while (!closing) {
        enum order order = desk->order ? atomic_exchange(&desk->order, NO_ORDER) : NO_ORDER;
        uint32_t calm = ledger->calm;

        if (ledger->failed)
            await_death();
        if (order == FORK) {
            if (fork_child())
                return true;
        } else if (order || ledger->over) {
            leave(order ? order : CLOSE_AND_EXIT);
        } else if (calm) {
            sit_out_calm(walker, calm);
        } else {
            walker_step(walker);
        }
    }
    walker_close(walker);
    return false;
}

static void sit_down(struct walker *walker)
{
    struct desk *desk = &seat->desks[walker - walkers];

    dice_seed(ledger->options.seed, (uint64_t)this_life * MAX_THREADS + (walker - walkers));
    desk->thread = gettid();
    desk->placing = false;
    count_into(&desk->counts);
    focus_from(desk);
}

static void open_walker(struct walker *walker)
{
    struct ibv_context *context = shared_context ? shared_context : new_context();

    make_nonblocking(context->async_fd);
    walker_open(walker, &seat->desks[walker - walkers], context);
}

static void run_thread(void *walker)
{
    sit_down(walker);
    open_walker(walker);
    walk(walker);
}

/* Returns true in an heir, whose main thread keeps its walker. */
static bool live(bool is_heir)
{
    struct thread *threads[MAX_THREADS];

    watch_process();
    alarm(0); /* The supervisor finds hangs. */
    this_life = life_on(seat);
    closing = false;
    sit_down(walkers);
    shared_context = nullptr;
    if (is_heir)
        count(HEIRS);
    else
        open_walker(walkers);
    if (one_in(2))
        shared_context = walkers->kit.pd->context;

    uint32_t thread_count = seat->threads = 1 + roll(ledger->options.threads);
    life_log("begins%s, with %u threads%s", is_heir ? " as an heir" : "", thread_count,
             shared_context ? " on one context" : "");
    pthread_rwlock_rdlock(&exec_gate);
    for (uint32_t i = 1; i < thread_count; i++)
        threads[i] = thread_start(run_thread, &walkers[i]);
    pthread_rwlock_unlock(&exec_gate);
    if (walk(walkers))
        return true;
    for (uint32_t i = 1; i < thread_count; i++)
        thread_join(threads[i]);
    return false;
}

static size_t count_descriptors(void)
{
    glob_t paths;

    assert_ok(glob("/proc/self/fd/*", GLOB_NOSORT, nullptr, &paths));
    size_t count = paths.gl_pathc;
    globfree(&paths);
    return count;
}

[[noreturn]] static void start(char *numbers)
{
    size_t descriptors = count_descriptors();
    size_t scope = scope_begin();
    bool is_heir = false;

    ledger_descriptor = (int)strtol(numbers, &numbers, 10);
    ledger_map(ledger_descriptor);
    seat = &ledger->seats[strtol(numbers + 1, nullptr, 10)];
    /* After an exec. The supervisor counts the other lives. */
    if (seat->leaving) {
        seat->lives++;
        seat->leaving = false;
    }

    while (live(is_heir))
        is_heir = true;
    scope_end(scope);
    /* An heir has the objects of its parent's other threads too. */
    require(is_heir || count_descriptors() == descriptors, "descriptors have leaked");
    exit(EXIT_SUCCESS);
}

void life_start_if_asked(int count, char **words)
{
    if (count == 2 && !strcmp(words[1], AS_NOTHING))
        exit(EXIT_SUCCESS);
    if (count == 3 && !strcmp(words[1], AS_WALKERS))
        start(words[2]);
}
