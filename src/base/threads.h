/* Waiting for threads, and their scheduling and signals. As safe under a lock as system.h. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

/* Sleeps unless the word has changed, for `timeout` nanoseconds or NEVER. May return early. */
void futex_wait(atomic_uint *word, unsigned value, uint64_t timeout);
void futex_wake_all(atomic_uint *word);

/* Asks the scheduler to run this thread soon after it wakes, in return for short turns. */
void thread_prefer_short_turns(void);

struct thread_facts {
    char name[16];
    char state; /* the letter that ps shows */
};

/* From a `stat` file of /proc. Leaves `facts` alone, and returns false, if it cannot be read. */
bool thread_facts_read(const char *path, struct thread_facts *facts);
/* Of a thread of this process, or 0 if it cannot be read. */
char thread_state(pid_t thread);

/* Holds back this thread's signals. */
void signals_defer(sigset_t *saved);
/* Lets them in again. With `look`, returns whether one of them would have interrupted a blocking
 * read. */
bool signals_resume(const sigset_t *saved, bool look);

/* One step of waiting for another thread or process; `steps` counts those made so far. */
void wait_step(unsigned *steps);
/* A tenth of a second's worth, for a lock that the caller may itself hold. */
#define STEPS_OF_A_SHORT_WAIT 312
