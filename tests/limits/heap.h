/* Stands in front of malloc() and of the system call for mappings, to count and to refuse. */
#pragma once

/* After `granted` more allocations by any thread, the next `refused` fail. */
void heap_ration(long granted, long refused);
long heap_blocks_in_use(void);
