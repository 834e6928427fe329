#include "ledger.h"

#include <sys/mman.h>
#include <unistd.h>

#include "harness/pattern.h"

struct ledger *ledger;
uint32_t this_life;
pthread_rwlock_t exec_gate = PTHREAD_RWLOCK_INITIALIZER;

static void map(int descriptor)
{
    ledger = mmap(nullptr, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    assert_ptr_not_equal(ledger, MAP_FAILED);
}

int ledger_create(const struct options *options)
{
    int descriptor = memfd_create("ledger", 0);

    assert_ok(ftruncate(descriptor, sizeof(*ledger)));
    map(descriptor);
    fill(ledger->library, LIBRARY_BYTES, options->seed);
    ledger->options = *options;
    ledger->supervisor = getpid();
    ledger->start = microseconds_now();
    return descriptor;
}

void ledger_map(int descriptor)
{
    map(descriptor);
    assert_ok(mprotect(ledger->library, LIBRARY_BYTES, PROT_READ));
}

uint32_t life_on(const struct seat *seat)
{
    return (seat->lives + 1) * MAX_PROCESSES + (seat - ledger->seats);
}

struct seat *seat_of(uint32_t life)
{
    return &ledger->seats[life % MAX_PROCESSES];
}

/* In this order, since the marks are cleared after the life is counted. */
bool life_is_ending(uint32_t life)
{
    return seat_of(life)->being_killed || seat_of(life)->leaving || life_is_over(life);
}

bool life_is_over(uint32_t life)
{
    return life_on(seat_of(life)) != life;
}
