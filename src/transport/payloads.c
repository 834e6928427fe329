#include "transport/payloads.h"

NOINLINE bool sges_store_list(struct transport *transport, const void *domain,
                              const struct sge *sges, uint32_t offset, const uint8_t *data,
                              uint32_t length)
{
    struct spans spans;

    if (!spans_map_list(&spans, &transport->keys, domain, ACCESS_LOCAL_WRITE, sges, offset, length))
        return false;
    for (uint32_t i = 0; i < spans.count; data += spans.each[i++].length)
        if (!span_store(transport, spans.each[i], data))
            return false;
    return true;
}
