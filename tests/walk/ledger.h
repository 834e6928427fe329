/* The memory that all the processes of a walk share. It has no lock, and its atomics are
 * sequentially consistent: whoever sees a mark sees all that was written before it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "bond.h"
#include "counts.h"
#include "options.h"

#define ENDS 5 /* of each walker */
#define MAX_BONDS (MAX_PROCESSES * MAX_THREADS * ENDS)
#define LIBRARY_BYTES (4 * MIB)

enum order {
    NO_ORDER,
    FORK,
    EXEC,
    EXIT,
    CLOSE_AND_EXIT,
};

/* Where a walker and the supervisor hear of each other. */
struct desk {
    alignas(64) _Atomic enum order order;
    _Atomic pid_t thread;
    _Atomic uint32_t settled; /* the latest calm in which all its requests had completed */
    _Atomic bool placing;     /* it is posting a write, which may take the shortcut */
    struct counts counts;
    _Atomic uint32_t bond; /* that it works on or waits for: an index plus 1 */
};

/* Processes follow each other on a seat. A life is one program's time there: exec starts another.
 */
struct seat {
    _Atomic uint32_t lives; /* that are over */
    _Atomic bool being_killed;
    _Atomic bool leaving;
    _Atomic bool stopped;
    _Atomic pid_t heir; /* a forked child that waits to be next */
    _Atomic uint32_t threads;
    struct desk desks[MAX_THREADS];
};

struct ledger {
    /* Random bytes, of which all the data that moves is a piece. */
    uint8_t library[LIBRARY_BYTES];

    struct options options;
    pid_t supervisor;
    uint64_t start;
    _Atomic uint32_t calm; /* its number, or 0 */
    _Atomic bool over;
    _Atomic bool failed;
    _Atomic bool reported;  /* the failure has been printed */
    struct history history; /* of the processes */
    struct counts counts;   /* the supervisor's */
    struct seat seats[MAX_PROCESSES];

    _Atomic uint32_t bonds_made;
    _Atomic uint64_t holders[MAX_BONDS];
    struct bond bonds[MAX_BONDS];
};

extern struct ledger *ledger;

/* Returns a descriptor, with which a descendant can map it after an exec. */
int ledger_create(const struct options *options);
void ledger_map(int descriptor);

/* A life's name is never 0. */
extern uint32_t this_life;
/* Linux fails pthread_create() with EAGAIN while another thread execs. So that one holds this, and
 * whatever may start a thread shares it. */
extern pthread_rwlock_t exec_gate;
#define LIFE_FORMAT "%u.%u"
#define LIFE_ARGUMENTS(life) (life) % MAX_PROCESSES, (life) / MAX_PROCESSES

uint32_t life_on(const struct seat *seat);
struct seat *seat_of(uint32_t life);
/* True from before anything is done to end it. */
bool life_is_ending(uint32_t life);
/* True only after its process has gone. */
bool life_is_over(uint32_t life);
