/* System services in forms that are safe to use under our locks.
 *
 * libc's wrappers are not. Many are cancellation points, and registration caches hook mmap,
 * munmap and malloc with code that takes its own locks and calls back into verbs. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

/* Only libc's wrappers tell ThreadSanitizer that an address or a descriptor is being reused. */
#define THROUGH_LIBC __has_feature(thread_sanitizer)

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

uint64_t random_u64(void);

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
