/* System services in forms that are safe to use under our locks.
 *
 * libc's wrappers are not. Many are cancellation points, and registration caches hook mmap,
 * munmap and malloc with code that takes its own locks and calls back into verbs. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Zeroed memory that costs nothing until it is touched. NULL on failure. */
void *pages_alloc(size_t size);
/* Moves such memory, which may be NULL, to a larger place. If that fails, it stays where it is. */
void *pages_grow(void *pages, size_t size, size_t new_size);
/* Maps a file that other processes share. A forked child does not inherit the mapping. */
void *pages_share(int fd, size_t size);
void *pages_share_at(int fd, uint64_t offset, size_t size);
/* Undoes any of them. Harmless on NULL. */
void pages_free(void *pages, size_t size);

/* Does nothing for a negative `fd`. Keeps errno. */
void close_if_open(int fd);

/* Fills any of stdin, stdout and stderr that is closed, with a descriptor that acts as if it were.
 * Otherwise one of ours would take the number, and with it what the program prints. */
void standard_descriptors_fill(void);

/* Whether the errno tells of a want of descriptors or memory, which may pass. */
static inline bool is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOMEM;
}

/* Writes the absolute path of an open file. Returns 0 or a negative errno. */
int path_of_descriptor(int fd, char path[PATH_MAX]);

void eventfd_signal(int fd);
/* Reads the counter if it is not zero, whether or not the descriptor blocks. Returns whether it
 * did. */
bool eventfd_take(int fd);

/* Sleeps unless the word has changed, for `timeout` nanoseconds or NEVER. May return early. */
void futex_wait(atomic_uint *word, unsigned value, uint64_t timeout);
void futex_wake_all(atomic_uint *word);

/* Asks the scheduler to run this thread soon after it wakes, in return for short turns. */
void thread_prefer_short_turns(void);

/* The letter that ps shows for a thread of this process, or 0 if it cannot be read. */
char thread_state(pid_t thread);

/* Holds back this thread's signals. */
void signals_defer(sigset_t *saved);
/* Lets them in again. With `look`, returns whether one of them would have interrupted a blocking
 * read. */
bool signals_resume(const sigset_t *saved, bool look);

uint64_t random_u64(void);

/* One step of waiting for another thread or process; `steps` counts those made so far. */
void wait_step(unsigned *steps);
/* A tenth of a second's worth, for a lock that the caller may itself hold. */
#define STEPS_OF_A_SHORT_WAIT 312

static inline int cancellation_defer(void)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void cancellation_restore(const int *state)
{
    pthread_setcancelstate(*state, nullptr);
}

/* Until the end of the block, libc's calls are not cancellation points. */
#define DEFER_CANCELLATION                                                                         \
    __attribute__((cleanup(cancellation_restore), unused)) int cancel_state = cancellation_defer()
