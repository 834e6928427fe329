#include "area.h"

#include <string.h>
#include <sys/mman.h>

#include "dice.h"
#include "failure.h"

static size_t size_of(const struct area *area)
{
    return area->slots * area->slot_bytes;
}

size_t slot_bytes_for(uint32_t longest)
{
    return (longest + GRH_BYTES + 2 * MAX_LEAD) / MAX_LEAD * MAX_LEAD;
}

void area_open(struct area *area, struct ibv_pd *pd, uint32_t slots, uint32_t longest,
               bool on_device)
{
    *area = (struct area){.slots = slots, .slot_bytes = slot_bytes_for(longest)};
    area->view = area->memory = new_memory(size_of(area));
    if (on_device) {
        struct ibv_alloc_dm_attr attr = {.length = size_of(area)};

        area->dm = own(DM, ibv_alloc_dm(pd->context, &attr));
        area->mr = own(
            MR, ibv_reg_dm_mr(pd, area->dm, 0, size_of(area), FULL_ACCESS | IBV_ACCESS_ZERO_BASED));
    } else {
        area->mr = new_mr(pd, area->memory, size_of(area), FULL_ACCESS);
        area->address = (uintptr_t)area->memory;
    }
    area->lkey = area->mr->lkey;
    area->rkey = area->mr->rkey;
}

static bool is_sealed(const struct area *area)
{
    return area->view != area->memory;
}

void area_close(struct area *area)
{
    if (area->mr)
        destroy(area->mr);
    if (area->dm)
        destroy(area->dm);
    if (is_sealed(area))
        destroy(area->view);
    if (area->memory)
        destroy(area->memory);
    *area = (struct area){};
}

static void load(struct area *area, size_t offset, size_t size)
{
    if (area->dm)
        assert_ok(ibv_memcpy_from_dm(area->memory + offset, area->dm, offset, size));
}

static void wipe(struct area *area, size_t offset, size_t size)
{
    memset(area->memory + offset, 0, size);
    if (area->dm)
        assert_ok(ibv_memcpy_to_dm(area->dm, offset, area->memory + offset, size));
}

uint8_t *area_slot(struct area *area, uint32_t slot)
{
    if (!is_sealed(area))
        load(area, slot * area->slot_bytes, area->slot_bytes);
    return area->view + slot * area->slot_bytes;
}

void area_wipe(struct area *area, uint32_t slot)
{
    if (is_sealed(area))
        memset(area_slot(area, slot), 0, area->slot_bytes);
    else
        wipe(area, slot * area->slot_bytes, area->slot_bytes);
}

int area_sges(const struct area *area, uint32_t slot, uint32_t lead, uint32_t length,
              struct ibv_sge *sges, int most)
{
    uint64_t address = area->address + slot * area->slot_bytes + lead;
    int count = 0;

    for (; length; count++) {
        uint32_t piece = count + 1 < most && one_in(4) ? 1 + roll(length) : length;

        sges[count] = (struct ibv_sge){address, piece, area->lkey};
        address += piece;
        length -= piece;
    }
    return count;
}

void area_seal(struct area *area)
{
    if (!area->memory || is_sealed(area))
        return;
    load(area, 0, size_of(area));
    /* This moves the pages, and leaves zeros behind. */
    area->view =
        mremap(area->memory, size_of(area), size_of(area),
               MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, new_memory(size_of(area)));
    assert_ptr_not_equal(area->view, MAP_FAILED);
    if (area->dm)
        wipe(area, 0, size_of(area));
}

void area_check_seal(struct area *area, const char *name)
{
    load(area, 0, size_of(area));
    require(is_zero(area->memory, size_of(area)),
            "the %s was written after its region or its QP had gone", name);
}

void area_withdraw(struct area *area)
{
    destroy(area->mr);
    area->mr = nullptr;
    area_seal(area);
}

bool is_zero(const uint8_t *bytes, size_t size)
{
    return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

bool slot_holds(const struct area *area, const uint8_t *slot, uint32_t lead, const void *data,
                uint32_t length)
{
    return is_zero(slot, lead) && !memcmp(slot + lead, data, length) &&
           is_zero(slot + lead + length, area->slot_bytes - lead - length);
}
