#include "base/pages.h"
#include "link/tap/delay_line.h"

/* With a delay, this much per delay is the most that the line carries. */
#define MOST_BYTES_DELAYED (64U << 20)
/* With a rate, senders get this far ahead: enough for a timer that is late. */
#define BACKLOG_TIME (2 * MILLISECOND)
/* The kernel has no room. */
#define RETRY_TIME (50 * MICROSECOND)

struct fate saboteur_decide(const struct saboteur *saboteur, uint64_t number)
{
    const struct faults *faults = &saboteur->faults;
    uint64_t jitter = faults->values[FAULT_JITTER];

    return (struct fate){
        .lost = saboteur->down || fault_strikes(faults, FAULT_LOSS, saboteur->seed, number),
        .late = fault_strikes(faults, FAULT_REORDER, saboteur->seed, number),
        .delay = faults->values[FAULT_DELAY] +
                 (jitter ? dice_throw(saboteur->seed, FAULT_JITTER, number) % jitter : 0),
    };
}

bool line_is_in_use(const struct saboteur *saboteur)
{
    const uint64_t *values = saboteur->faults.values;

    return values[FAULT_DELAY] || values[FAULT_JITTER] || values[FAULT_RATE] ||
           !list_empty(&saboteur->in_order);
}

bool line_has_room(const struct saboteur *saboteur, uint64_t now)
{
    return saboteur->bytes_delayed < MOST_BYTES_DELAYED &&
           saboteur->busy_until <= now + BACKLOG_TIME;
}

struct held *held_create(struct saboteur *saboteur, uint32_t length)
{
    struct held *held = pool_take(&saboteur->pool, sizeof(*held) + length);

    if (held) {
        *held = (struct held){.size = sizeof(*held) + length};
        list_init(&held->node);
        saboteur->holding++;
    }
    return held;
}

void held_destroy(struct saboteur *saboteur, struct held *held)
{
    list_remove(&held->node);
    pool_return(&saboteur->pool, held, held->size);
    saboteur->holding--;
}

static uint64_t due_of(const struct list *node)
{
    return container_of(node, struct held, node)->due;
}

static uint64_t first_due(const struct list *list)
{
    return list_empty(list) ? NEVER : due_of(list->next);
}

void line_add_late(struct saboteur *saboteur, struct held *held)
{
    struct list *position = saboteur->late.previous;

    while (position != &saboteur->late && due_of(position) > held->due)
        position = position->previous;
    list_insert_after(position, &held->node);
    saboteur->bytes_delayed += held->size;
}

void line_add(struct saboteur *saboteur, struct held *held, uint32_t bytes, uint64_t now)
{
    uint64_t rate = saboteur->faults.values[FAULT_RATE];

    saboteur->busy_until =
        max_u64(saboteur->busy_until, now) + (rate ? (8 * SECOND * bytes + rate / 2) / rate : 0);
    held->due = saboteur->busy_until + held->fate.delay;
    if (!list_empty(&saboteur->in_order))
        held->due = max_u64(held->due, due_of(saboteur->in_order.previous));
    if (held->fate.late) {
        held->due += LATE_TIME;
        line_add_late(saboteur, held);
    } else {
        list_append(&saboteur->in_order, &held->node);
        saboteur->bytes_delayed += held->size;
    }
}

static void wake_at(struct saboteur *saboteur, uint64_t deadline, uint64_t now)
{
    if (deadline < (timer_running(&saboteur->timer) ? saboteur->timer.deadline : NEVER))
        timer_start(saboteur->options.timers, &saboteur->timer, now,
                    deadline > now ? deadline - now : 1);
}

void line_watch(struct saboteur *saboteur, uint64_t now)
{
    uint64_t deadline = min_u64(first_due(&saboteur->in_order), first_due(&saboteur->late));

    if (!list_empty(&saboteur->waiters) && saboteur->bytes_delayed < MOST_BYTES_DELAYED)
        deadline =
            min_u64(deadline, max_u64(saboteur->busy_until, BACKLOG_TIME) - BACKLOG_TIME / 2);
    if (!list_empty(&saboteur->due_datagrams))
        deadline = min_u64(deadline, now + RETRY_TIME);
    wake_at(saboteur, min_u64(deadline, saboteur->deaf_until ? saboteur->deaf_until : NEVER), now);
}

static void release_due(struct saboteur *saboteur, uint64_t now)
{
    for (;;) {
        struct list *list = first_due(&saboteur->late) < first_due(&saboteur->in_order)
                                ? &saboteur->late
                                : &saboteur->in_order;
        if (first_due(list) > now)
            break;

        struct held *held = held_first(list);
        list_remove(&held->node);
        saboteur->bytes_delayed -= held->size;
        held->release(saboteur, held, now);
    }
    wire_sabotage_send_due(saboteur);
}

static void expire(struct timer *timer)
{
    struct saboteur *saboteur = container_of(timer, struct saboteur, timer);
    uint64_t now = saboteur_now(saboteur);

    if (now >= saboteur->deaf_until)
        saboteur->deaf_until = 0;
    release_due(saboteur, now);
    saboteur->resuming = true;
    while (!list_empty(&saboteur->waiters) && line_has_room(saboteur, now)) {
        struct link_waiter *waiter = container_of(saboteur->waiters.next, struct link_waiter, node);

        list_remove(&waiter->node);
        waiter->resume(waiter);
    }
    saboteur->resuming = false;
    line_watch(saboteur, now);
}

static void bring_forward(struct list *list, uint64_t latest)
{
    list_for_each (node, list)
        container_of(node, struct held, node)->due = min_u64(due_of(node), latest);
}

void saboteur_reseed(struct saboteur *saboteur, uint64_t seed)
{
    saboteur->seed = seed;
    saboteur->packets = saboteur->datagrams = 0;
}

void saboteur_configure(struct saboteur *saboteur, const struct faults *faults)
{
    const uint64_t *values = faults->values;
    uint64_t now = saboteur_now(saboteur);

    if (values[FAULT_RATE] != saboteur->faults.values[FAULT_RATE])
        saboteur->busy_until = now;
    saboteur->faults = *faults;

    /* What was sent under worse faults must not hold up what follows. */
    uint64_t latest =
        max_u64(saboteur->busy_until, now) + values[FAULT_DELAY] + values[FAULT_JITTER];
    bring_forward(&saboteur->in_order, latest);
    bring_forward(&saboteur->late, latest + (saboteur->hurried ? 0 : LATE_TIME));
    line_watch(saboteur, now);
}

void saboteur_set_down(struct saboteur *saboteur, bool down)
{
    uint64_t now = saboteur_now(saboteur);

    if (down == saboteur->down)
        return;
    saboteur->down = down;
    /* A local sender cannot send again what we drop, so SRD's packets wait where they are. */
    saboteur->deaf_until = down && saboteur->options.has_srd ? now + SRD_PATIENCE : 0;
    /* Whoever runs the timer also polls. */
    wake_at(saboteur, now, now);
}

void saboteur_hurry(struct saboteur *saboteur)
{
    struct faults faults = {.values[FAULT_LOSS] = saboteur->faults.values[FAULT_LOSS]};

    saboteur->hurried = true;
    saboteur->deaf_until = 0;
    saboteur_configure(saboteur, &faults);
    expire(&saboteur->timer);
}

uint32_t saboteur_holding(const struct saboteur *saboteur)
{
    return saboteur->holding;
}

uint64_t saboteur_losses(const struct saboteur *saboteur)
{
    return saboteur->losses;
}

struct saboteur *saboteur_open(const struct saboteur_options *options)
{
    struct saboteur *saboteur = pages_alloc(sizeof(*saboteur));

    if (!saboteur)
        return nullptr;
    saboteur->options = *options;
    list_init(&saboteur->in_order);
    list_init(&saboteur->late);
    list_init(&saboteur->waiters);
    list_init(&saboteur->due_datagrams);
    list_init(&saboteur->outlets_used);
    timer_init(&saboteur->timer, expire);
    link_sabotage_begin(saboteur);
    if (options->wire)
        wire_sabotage_begin(saboteur);
    return saboteur;
}

void saboteur_close(struct saboteur *saboteur)
{
    if (!saboteur)
        return;
    if (saboteur->options.wire)
        wire_sabotage_end(saboteur);
    link_sabotage_end(saboteur);
    list_for_each (node, &saboteur->waiters)
        list_remove(node);
    timer_stop(&saboteur->timer);
    pool_destroy(&saboteur->pool);
    pages_free(saboteur, sizeof(*saboteur));
}
