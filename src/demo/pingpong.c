#include "pingpong.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"

#define MAX_BATCHES 200000

static void check_number(uint64_t received, uint64_t expected)
{
    if (received != expected)
        errx(EXIT_FAILURE, "wrong data: received %" PRIu64 " in place of %" PRIu64, received,
             expected);
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

/* Overwrites `times`, of which there are at least two. */
static struct round_trip rank_intervals(uint64_t *times, size_t count, enum batch batch)
{
    size_t intervals = count - 1;
    size_t middle = intervals / 2;
    size_t tail = intervals * 99 / 100;

    for (size_t i = 0; i < intervals; i++)
        times[i] = times[i + 1] - times[i];
    qsort(times, intervals, sizeof(*times), compare_times);
    return (struct round_trip){(double)times[middle] / batch, (double)times[tail] / batch};
}

struct round_trip time_round_trips(const struct carrier *carrier, void *state, enum batch batch,
                                   uint64_t duration_ns)
{
    static uint64_t sent_at[MAX_BATCHES];
    size_t count = 0;
    uint64_t number = 0;

    do {
        carrier->send(state, ++number);
        /* With the message under way, reading the clock adds nothing to the round trip. */
        sent_at[count++] = clock_now();
        check_number(carrier->receive(state, number), number);
        for (unsigned i = 1; i < batch; i++) {
            carrier->send(state, ++number);
            check_number(carrier->receive(state, number), number);
        }
    } while (count < 2 || (count < MAX_BATCHES && sent_at[count - 1] - sent_at[0] < duration_ns));
    return rank_intervals(sent_at, count, batch);
}

static void echo(const struct carrier *carrier, void *state)
{
    for (uint64_t expected = 1;; expected++) {
        uint64_t number = carrier->receive(state, expected);

        if (number == GAME_OVER)
            return;
        check_number(number, expected);
        carrier->send(state, number);
    }
}

struct round_trip pingpong(const struct partner *partner, const struct carrier *carrier,
                           void *state, enum batch batch, uint64_t duration_ns)
{
    if (!partner->we_lead) {
        echo(carrier, state);
        return (struct round_trip){};
    }

    struct round_trip round_trip = time_round_trips(carrier, state, batch, duration_ns);
    carrier->send(state, GAME_OVER);
    return round_trip;
}

uint64_t pingpong_watch(const struct partner *partner, const uint64_t *word, uint64_t expected)
{
    for (struct spin spin = {};; partner_spin(partner, &spin)) {
        /* Pairs with the release by which the device stores the end of a write. */
        uint64_t number = __atomic_load_n(word, __ATOMIC_ACQUIRE);

        if (pingpong_has_arrived(number, expected))
            return number;
    }
}
