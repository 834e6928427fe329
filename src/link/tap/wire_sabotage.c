/* Faults on the network's own datagrams, acknowledgements included. All that recovers from a real
 * network's is above us. */
#include "link/roce/icrc.h"
#include "link/tap/delay_line.h"

#define SEND_BATCH 32

void wire_sabotage_send_due(struct saboteur *saboteur)
{
    struct list *due = &saboteur->due_datagrams;

    while (!list_empty(due)) {
        struct train trains[SEND_BATCH];
        uint32_t count = 0;

        for (struct list *node = due->next; node != due && count < SEND_BATCH; node = node->next)
            trains[count++] = container_of(node, struct held, node)->train;

        uint32_t sent = saboteur->real_wire.send(saboteur->options.wire, trains, count);
        for (uint32_t i = 0; i < sent; i++)
            held_destroy(saboteur, held_first(due));
        if (sent < count)
            return;
    }
}

static void release(struct saboteur *saboteur, struct held *held, uint64_t now [[maybe_unused]])
{
    list_append(&saboteur->due_datagrams, &held->node);
}

static void take(struct saboteur *saboteur, const struct train *train, uint32_t offset,
                 uint64_t now)
{
    struct fate fate = saboteur_decide(saboteur, saboteur->datagrams++);
    uint32_t length = min_u32(train->step, train->length - offset);
    struct held *held = fate.lost ? nullptr : held_create(saboteur, length);

    saboteur->losses += !held;
    if (!held)
        return;
    held->release = release;
    held->fate = fate;
    held->train = (struct train){train->route, held->bytes, length, length};
    memcpy(held->bytes, train->bytes + offset, length);
    /* By itself it gets another IP identification. */
    if (offset)
        icrc_write(&train->route, 0, held->bytes, length);
    if (fate.late || line_is_in_use(saboteur))
        line_add(saboteur, held, UDP_FRAME_HEADERS + length, now);
    else
        release(saboteur, held, now);
}

static bool is_idle(const struct saboteur *saboteur)
{
    const uint64_t *values = saboteur->faults.values;

    return !values[FAULT_LOSS] && !values[FAULT_REORDER] && !saboteur->down &&
           !line_is_in_use(saboteur) && list_empty(&saboteur->due_datagrams);
}

static uint32_t send_trains(struct wire *wire, const struct train *trains, uint32_t count)
{
    struct saboteur *saboteur = wire->saboteur;
    uint32_t taken = 0;

    if (is_idle(saboteur))
        return saboteur->real_wire.send(wire, trains, count);
    wire_sabotage_send_due(saboteur);
    if (!list_empty(&saboteur->due_datagrams))
        return 0;

    uint64_t now = saboteur_now(saboteur);
    for (; taken < count && line_has_room(saboteur, now); taken++)
        for (uint32_t offset = 0; offset < trains[taken].length; offset += trains[taken].step)
            take(saboteur, &trains[taken], offset, now);
    wire_sabotage_send_due(saboteur);
    line_watch(saboteur, now);
    return taken;
}

static uint32_t receive_trains(struct wire *wire, struct train trains[WIRE_TRAINS])
{
    uint32_t count = wire->saboteur->real_wire.receive(wire, trains);

    return wire->saboteur->down ? 0 : count;
}

void wire_sabotage_begin(struct saboteur *saboteur)
{
    struct wire *wire = saboteur->options.wire;

    saboteur->real_wire = *wire;
    wire->saboteur = saboteur;
    wire->send = send_trains;
    wire->receive = receive_trains;
}

void wire_sabotage_end(struct saboteur *saboteur)
{
    saboteur->options.wire->send = saboteur->real_wire.send;
    saboteur->options.wire->receive = saboteur->real_wire.receive;
}
