#pragma once

#include <stddef.h>
#include <stdint.h>

/* Copies, and continues a CRC-32 over what it has stored, even if the source changes meanwhile. */
uint32_t crc_copy(uint32_t crc, uint8_t *to, const uint8_t *from, size_t length);
