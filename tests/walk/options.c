#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

#include "history.h"

#define EXIT_USAGE 2

static const char usage[] = "usage: walk [--seconds N] [--steps N] [--kills N] [--seed N] "
                            "[--processes N] [--threads N] [--patience SECONDS]\n"
                            "At least one of the first three says how long it walks.";

static uint64_t parse_number(const char *name, uint64_t least, uint64_t most)
{
    char *end;

    errno = 0;
    uint64_t number = strtoull(optarg, &end, 10);
    if (!isdigit((unsigned char)*optarg) || *end || errno || number < least || number > most)
        error(EXIT_USAGE, 0, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
              least, most, optarg);
    return number;
}

struct options options_parse(int count, char **words)
{
    struct options options = {
        .seed = microseconds_now() % 1000000, .processes = 4, .threads = 2, .patience = 60};
    const struct {
        const char *name;
        uint64_t *value;
        uint64_t least, most;
    } known[] = {
        {"seed", &options.seed, 0, UINT64_MAX},
        {"seconds", &options.seconds, 1, UINT32_MAX},
        {"steps", &options.steps, 1, UINT64_MAX},
        {"kills", &options.kills, 1, UINT64_MAX},
        {"processes", &options.processes, 2, MAX_PROCESSES},
        {"threads", &options.threads, 1, MAX_THREADS},
        {"patience", &options.patience, 1, UINT32_MAX},
    };
    struct option names[sizeof(known) / sizeof(known[0]) + 1] = {};
    int index = 0;
    int result;

    for (size_t i = 0; i < sizeof(known) / sizeof(known[0]); i++)
        names[i] = (struct option){known[i].name, required_argument};
    while (!(result = getopt_long(count, words, "", names, &index)))
        *known[index].value =
            parse_number(known[index].name, known[index].least, known[index].most);
    if (result != -1 || optind < count || !(options.seconds || options.steps || options.kills))
        error(EXIT_USAGE, 0, "%s", usage);
    return options;
}
