/* The command line. */
#pragma once

#include "device/model.h"
#include "link/tap/faults.h"

/* What is zero was not given, and is inherited from the environment. */
struct options {
    const struct model *devices[MAX_DEVICES];
    int device_count;
    const char *fabric;
    const char *interface;
    const char *leaks;
    const char *capture;
    const char *trace_file;
    struct faults faults;
    uint64_t seed;
    uint64_t interval; /* in nanoseconds */
    bool has_seed;
    bool no_shortcut;
    bool quiet;
    bool check;
    bool json;
    bool trace;
    bool help;
    bool version;
};

/* Adds to `options` those that follow `words[0]`, up to the first other word or "--". Returns the
 * words that remain, or logs the cause and returns NULL. Both lists end with NULL. */
char **options_parse(struct options *options, char **words);

/* As given or inherited; empty for the default. */
const char *options_fabric(const struct options *options);

void options_print_help(void);
