/* In place of libFuzzer: runs the files that are named, and then some inputs of random bytes that
 * are the same each time. Prints how many successes the target had.
 * Usage: fuzzer --target=NAME [FILE...] */
#include <stdio.h>

#include "link/tap/faults.h"
#include "targets.h"
#include "world.h"

#define RANDOM_INPUTS 150
#define RANDOM_BYTES 1000

int main(int count, char **arguments)
{
    static uint8_t bytes[65536];

    LLVMFuzzerInitialize(&count, &arguments);
    for (char **path = arguments + 2; *path; path++) {
        FILE *file = fopen(*path, "rb");

        require(file);
        (void)fprintf(stderr, "%s\n", *path);

        size_t size = fread(bytes, 1, sizeof(bytes), file);
        require(feof(file) && !fclose(file));
        LLVMFuzzerTestOneInput(bytes, size);
    }
    for (uint64_t seed = 1; seed <= RANDOM_INPUTS; seed++) {
        for (size_t i = 0; i < RANDOM_BYTES; i++)
            bytes[i] = dice_throw(seed, 0, i);
        LLVMFuzzerTestOneInput(bytes, RANDOM_BYTES);
    }
    printf("%ju\n", (uintmax_t)world.successes);
    return 0;
}
