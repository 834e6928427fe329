#include "base/crowding.h"

#include <pthread.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/threads.h"

#define FINDING_LASTS (250 * MILLISECOND)
/* Linux makes a thread's clock from the complement of its id. */
#define THREAD_ID_OF(clock) (~((clock) >> 3))

static clockid_t this_thread(void)
{
    clockid_t clock = 0;

    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

bool crowding_has_run_little(const struct crowding *crowding, struct thread_sample *last,
                             uint64_t now)
{
    clockid_t thread = crowding->thread;
    struct timespec time = {}; /* it may have ended */

    clock_gettime(thread, &time);

    uint64_t ran = clock_nanoseconds(time);
    bool little = thread == last->thread && ran - last->ran < (now - last->at) * 2 / 3;
    *last = (struct thread_sample){thread, now, ran};
    return little;
}

void crowding_follow_caller(struct crowding *crowding)
{
    atomic_store_explicit(&crowding->thread, this_thread(), memory_order_relaxed);
}

bool crowding_check(struct crowding *crowding, uint64_t now)
{
    struct rusage usage;

    if (now - crowding->sample.at >= MILLISECOND && crowding->thread == this_thread() &&
        !getrusage(RUSAGE_THREAD, &usage)) {
        long ousted = usage.ru_nivcsw - usage.ru_nvcsw;
        bool crowded =
            crowding_has_run_little(crowding, &crowding->sample, now) && ousted > crowding->ousted;

        crowding->ousted = ousted;
        crowding->until = crowded ? now + FINDING_LASTS : 0;
    }
    return crowding_was_found(crowding, now);
}

bool crowding_wants_to_run(const struct crowding *crowding)
{
    return thread_state(THREAD_ID_OF(crowding->thread)) == 'R';
}
