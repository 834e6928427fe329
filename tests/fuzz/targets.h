/* Each runs one input, which has been opened. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void fuzz_rings(void);
void fuzz_roce(void);
void fuzz_cm(void);
void fuzz_options(void);

/* libFuzzer's interface. The first takes the target from an argument --target=NAME. */
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
