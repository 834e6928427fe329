#include "inbox.h"

#include "failure.h"

static thread_local uint64_t receives_posted;

void inbox_open(struct inbox *inbox, struct ibv_pd *pd, struct ibv_qp *qp, uint32_t depth,
                uint32_t capacity)
{
    *inbox = (struct inbox){.qp = qp, .depth = depth, .capacity = capacity};
    area_open(&inbox->area, pd, depth, capacity, false);
}

void inbox_open_shared(struct inbox *inbox, struct ibv_pd *pd, uint32_t depth, uint32_t capacity)
{
    struct ibv_srq_init_attr init = {.attr = {.max_wr = depth, .max_sge = SGES}};

    *inbox = (struct inbox){.depth = depth, .capacity = capacity};
    /* With room for a whole queue of doubtful receives. */
    area_open(&inbox->area, pd, 2 * depth, capacity, false);
    inbox->srq = own(SRQ, ibv_create_srq(pd, &init));
}

void inbox_close(struct inbox *inbox)
{
    if (inbox->srq)
        destroy(inbox->srq);
    area_close(&inbox->area);
    *inbox = (struct inbox){};
}

uint32_t inbox_lead(uint32_t slot)
{
    return slot * 13 % MAX_LEAD;
}

bool inbox_post(struct inbox *inbox)
{
    struct ibv_sge sges[SGES];
    struct ibv_recv_wr *refused;
    uint32_t slot = 0;

    while (slot < inbox->area.slots - 1 && inbox->ids[slot])
        slot++;

    struct ibv_recv_wr wr = {
        .wr_id = RECEIVE_BIT | (++receives_posted * MAX_DEPTH + slot),
        .sg_list = sges,
        .num_sge = area_sges(&inbox->area, slot, inbox_lead(slot), inbox->capacity, sges, SGES),
    };
    int error = inbox->srq ? ibv_post_srq_recv(inbox->srq, &wr, &refused)
                           : ibv_post_recv(inbox->qp, &wr, &refused);
    require(error ? error == ENOMEM && inbox->held >= inbox->depth
                  : inbox->held - inbox->doubtful < inbox->depth,
            "posting a receive gave %d, with %u of %u outstanding and %u of those in doubt", error,
            inbox->held, inbox->depth, inbox->doubtful);
    if (error)
        return false;
    inbox->ids[slot] = wr.wr_id;
    inbox->held++;
    return true;
}

static void release(struct inbox *inbox, uint32_t slot)
{
    inbox->doubtful -= inbox->ids[slot] <= inbox->last_doubtful;
    inbox->held--;
    inbox->ids[slot] = 0;
}

uint32_t inbox_complete(struct inbox *inbox, uint64_t id)
{
    uint32_t slot = id % MAX_DEPTH;

    require(inbox->ids[slot] == id, "receive %#lx completed, and was not outstanding", id);
    release(inbox, slot);
    if (id > inbox->latest)
        inbox->latest = id;
    return slot;
}

bool inbox_is_oldest(const struct inbox *inbox, uint64_t id)
{
    for (uint32_t slot = 0; slot < inbox->area.slots; slot++)
        if (inbox->ids[slot] && inbox->ids[slot] < id)
            return false;
    return true;
}

void inbox_doubt(struct inbox *inbox)
{
    inbox->doubtful = inbox->held;
    inbox->last_doubtful = RECEIVE_BIT | ((receives_posted + 1) * MAX_DEPTH - 1);
}

void inbox_resolve_doubt(struct inbox *inbox)
{
    for (uint32_t slot = 0; slot < inbox->area.slots; slot++) {
        uint64_t id = inbox->ids[slot];

        if (id && id < inbox->latest) {
            require(id <= inbox->last_doubtful, "the SRQ has lost receive %#lx", id);
            release(inbox, slot);
            area_wipe(&inbox->area, slot);
        }
    }
}
