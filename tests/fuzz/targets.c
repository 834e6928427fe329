#include "targets.h"

#include <stdio.h>
#include <stdlib.h>

#include "input.h"
#include "world.h"

static const struct target {
    const char *option;
    void (*run)(void);
} targets[] = {
    {"--target=rings", fuzz_rings},
    {"--target=roce", fuzz_roce},
    {"--target=cm", fuzz_cm},
    {"--target=options", fuzz_options},
};

static const struct target *chosen;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    for (size_t i = 0; i < ARRAY_SIZE(targets) && *count > 1; i++)
        if (!strcmp((*arguments)[1], targets[i].option))
            chosen = &targets[i];
    if (chosen)
        return 0;
    (void)fputs("the first argument must be --target=rings, roce, cm or options\n", stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    input_open(bytes, size);
    world_reset();
    chosen->run();
    return 0;
}
