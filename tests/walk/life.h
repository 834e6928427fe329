/* A process on a seat: its walkers' threads, and its forks, execs and exits. */
#pragma once

#include <signal.h>

#include "ledger.h"

/* Tells an heir that the seat is now its own. Every process blocks it. */
#define SUCCESSION SIGUSR1

/* Replaces this program with one that lives on a seat. The descriptor is the ledger's. */
[[noreturn]] void life_exec(int descriptor, const struct seat *on);
/* Returns only if this program was not started by life_exec(). */
void life_start_if_asked(int count, char **words);
