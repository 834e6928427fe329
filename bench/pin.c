#include "pin.h"

#include <err.h>
#include <sched.h>
#include <stdlib.h>

void pin_to_one_cpu(bool we_lead)
{
    cpu_set_t cpus;
    int chosen = -1;

    if (sched_getaffinity(0, sizeof(cpus), &cpus))
        err(EXIT_FAILURE, "sched_getaffinity");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && (we_lead || chosen < 0))
            chosen = cpu;

    CPU_ZERO(&cpus);
    CPU_SET(chosen, &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus))
        err(EXIT_FAILURE, "sched_setaffinity");
}
