#include "transport/memory/buffers.h"

NOINLINE bool spans_map_list(struct spans *spans, const struct key_table *keys, const void *domain,
                             uint32_t access, const struct sge *sge, uint32_t offset,
                             uint32_t length)
{
    spans->count = spans->backings = 0;
    for (; length; sge++) {
        if (offset >= sge->length) {
            offset -= sge->length;
            continue;
        }

        struct span *span = &spans->each[spans->count++];
        if (!span_map(span, keys, domain, access, sge, offset,
                      min_u32(length, sge->length - offset)))
            return false;
        spans->backings |= span->backing;
        length -= span->length;
        offset = 0;
    }
    return true;
}
