/* The flush operation. Earlier writes are already visible, since requests execute in order. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "transport/roles.h"

static_assert(ACCESS_FLUSH_GLOBAL == 1 << FLUSH_ACCESS_SHIFT &&
                  ACCESS_FLUSH_PERSISTENT == 2 << FLUSH_ACCESS_SHIFT,
              "a network link finds them there");

static bool make_durable(const uint8_t *start, uint64_t length)
{
    size_t lead = (uintptr_t)start % (size_t)getpagesize();

    /* Not msync(): that is a cancellation point. */
    return !syscall(SYS_msync, start - lead, length + lead, MS_SYNC);
}

COLD enum verdict_kind flush_execute(struct queue_pair *qp, const struct packet *packet)
{
    uint32_t access = packet->immediate & ACCESS_ANY_FLUSH;
    const struct region *region = qp_find_remote(qp, packet->target.key);
    uint64_t address = packet->target.address;
    uint64_t length = packet->target.length;

    if (!access || (access & ~qp->settings.access) || packet->length ||
        !(packet->flags & PACKET_LAST))
        return VERDICT_INVALID;
    if (region && (packet->immediate & FLUSH_WHOLE_REGION)) {
        address = region->iova;
        length = region->length;
    }
    if (!region_allows(region, qp->domain, access, address, length))
        return VERDICT_NO_ACCESS;
    if ((access & ACCESS_FLUSH_PERSISTENT) && !make_durable(region_memory(region, address), length))
        return VERDICT_FAILED;
    return VERDICT_DONE;
}
