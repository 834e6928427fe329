/* The memory that this process takes. */
#pragma once

/* Resident private memory, plus our share of what is shared: half, for a ring with two ends. */
double memory_in_use(void);
