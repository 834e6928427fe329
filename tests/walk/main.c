/* A random walk of verbs calls, checked against a model: see README.md. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "life.h"
#include "supervisor.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* Most processes end with their objects in use, and the search for leaks cannot bear a stop. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
#endif

int main(int count, char **words)
{
    life_start_if_asked(count, words);

    struct options options = options_parse(count, words);
    printf("walking with --seed %" PRIu64 "\n", options.seed);
    (void)fflush(stdout);

    bool passed = supervise(&options);
    counts_print();
    printf("%s after %.1f seconds, with --seed %" PRIu64 "\n", passed ? "passed" : "FAILED",
           (double)(microseconds_now() - ledger->start) / 1e6, options.seed);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
