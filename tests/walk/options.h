/* The command line. */
#pragma once

#include <stdint.h>

#define MAX_PROCESSES 16
#define MAX_THREADS 4

struct options {
    uint64_t seed;
    /* The walk goes on until it has reached all three. */
    uint64_t seconds;
    uint64_t steps;
    uint64_t kills;
    uint64_t processes;
    uint64_t threads; /* at most, in each process */
    uint64_t patience;
};

/* Exits if they are wrong. */
struct options options_parse(int count, char **words);
