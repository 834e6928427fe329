#include "device/instruments/sabotage.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/threads.h"
#include "device/instruments/fault_order.h"
#include "device/qp/qp.h"
#include "link/local/orders.h"
#include "transport/instruments/injector.h"

/* At the end, for a peer that takes none of what was being delayed. */
#define PATIENCE (100 * MILLISECOND)

static_assert(sizeof(struct fault_order) <= ORDER_SIZE, "it fits the page");

/* From the settings. */
static struct faults first_faults;
static uint64_t first_seed;
static uint64_t started_at;

int sabotage_read_settings(void)
{
    const char *faults = setting(SETTING_FAULT, nullptr);
    const char *seed = setting(SETTING_SEED, "0");

    started_at = clock_now();
    if (faults && !(faults_parse(&first_faults, faults, SETTING_FAULT) &&
                    seed_parse(&first_seed, seed, SETTING_SEED)))
        return -EINVAL;
    return 0;
}

static void change_plan(struct fault_plan *plan, const struct faults *changes, uint64_t start)
{
    for (enum fault_kind fault = 0; fault < FAULT_DOWN; fault++)
        if (faults_give(changes, fault))
            faults_set(&plan->faults, fault, changes->values[fault]);
    if (faults_give(changes, FAULT_DOWN)) {
        plan->down_at = start + changes->values[FAULT_DOWN];
        plan->up_at = NEVER;
    }
    if (faults_give(changes, FAULT_UP) && plan->up_at > start)
        plan->up_at = start + changes->values[FAULT_UP];
}

static bool is_down(const struct fault_plan *plan, uint64_t now)
{
    return plan->down_at <= now && now < plan->up_at;
}

static bool has_outage_ahead(const struct fault_plan *plan, uint64_t now)
{
    return plan->up_at > max_u64(plan->down_at, now);
}

static uint64_t next_change(const struct fault_plan *plan, uint64_t now)
{
    if (!has_outage_ahead(plan, now))
        return NEVER;
    return is_down(plan, now) ? plan->up_at : plan->down_at;
}

static bool is_harmless(const struct fault_plan *plan, uint64_t now)
{
    for (enum fault_kind fault = 0; fault < FAULT_DOWN; fault++)
        if (plan->faults.values[fault])
            return false;
    return !has_outage_ahead(plan, now);
}

static void set_down(struct context *context, bool down)
{
    struct sabotage *sabotage = &context->sabotage;

    if (down != sabotage->down && context->async_events.fd >= 0)
        event_raise(&context->async_events, &sabotage->port_events[down]);
    sabotage->down = down;
}

static void update_port(struct context *context)
{
    struct sabotage *sabotage = &context->sabotage;
    struct transport *transport = &context->lane.transport;
    uint64_t now = clock_now();
    uint64_t next = next_change(&sabotage->plan, now);

    /* An outage may be over before we get to run. */
    if (timer_running(&sabotage->timer) && sabotage->timer.deadline <= now)
        set_down(context, sabotage->timer.deadline == sabotage->plan.down_at);
    set_down(context, is_down(&sabotage->plan, now));
    timer_stop(&sabotage->timer);
    if (next != NEVER)
        timer_start(&transport->timers, &sabotage->timer, now, next - now);
    if (sabotage->saboteur) {
        saboteur_set_down(sabotage->saboteur, sabotage->down);
        injector_set_down(transport, sabotage->down);
    }
}

static void expire(struct timer *timer)
{
    struct context *context = container_of(timer, struct context, sabotage.timer);

    set_down(context, timer->deadline == context->sabotage.plan.down_at);
    update_port(context);
}

static bool starts_with_faults(const struct context *context)
{
    return first_faults.given &&
           faults_concern(&first_faults, FAULT_DEVICE, context->device->index);
}

bool sabotage_is_scheduled(const struct context *context)
{
    return starts_with_faults(context) &&
           (first_faults.values[FAULT_DOWN] || first_faults.values[FAULT_UP]);
}

void sabotage_init(struct context *context)
{
    struct sabotage *sabotage = &context->sabotage;
    struct fault_plan *plan = &sabotage->plan;

    timer_init(&sabotage->timer, expire);
    event_init(&sabotage->port_events[false], &sabotage->port, EVENT_PORT_ACTIVE);
    event_init(&sabotage->port_events[true], &sabotage->port, EVENT_PORT_ERROR);
    if (!starts_with_faults(context))
        return;
    plan->seed = first_seed;
    plan->has_seed = true;
    change_plan(plan, &first_faults, started_at);
    sabotage->down = is_down(plan, clock_now());
}

/* A write that its initiator places is no packet, and nothing could befall it. */
static void allow_shortcut(struct context *context, bool allowed)
{
    struct sabotage *sabotage = &context->sabotage;
    struct link *link = context->lane.transport.link;

    if (allowed && sabotage->shortcut)
        link->shortcut = sabotage->shortcut;
    if (allowed || !link->shortcut)
        return;
    for_each_object (object, &context->objects) {
        const struct queue_pair *qp = &((struct qp *)object)->transport;

        if (object->kind == OBJECT_QP && qp->responder.granted)
            link->shortcut->revoke(link, qp->number, 0);
    }
    sabotage->shortcut = link->shortcut;
    link->shortcut = nullptr;
}

static int carry_out(struct context *context, const struct fault_plan *plan)
{
    struct sabotage *sabotage = &context->sabotage;
    struct lane *lane = &context->lane;
    bool harmless = is_harmless(plan, clock_now());

    if (!sabotage->saboteur && !harmless && !injector_open(&lane->transport))
        sabotage->saboteur = saboteur_open(&(struct saboteur_options){
            .link = lane->transport.link,
            .wire = lane->network ? lane->uplink.wire : nullptr,
            .timers = &lane->transport.timers,
            .has_srd = context->device->model->services & SERVICES_SRD,
        });
    if (!sabotage->saboteur && !harmless)
        return -ENOMEM;

    sabotage->plan = *plan;
    if (sabotage->saboteur && !plan->seed_in_use) {
        saboteur_reseed(sabotage->saboteur, plan->seed);
        injector_reseed(&lane->transport, plan->seed);
        sabotage->plan.seed_in_use = true;
    }
    if (sabotage->saboteur) {
        saboteur_configure(sabotage->saboteur, &plan->faults);
        injector_configure(&lane->transport, &plan->faults);
    }
    allow_shortcut(context, harmless);
    update_port(context);
    return 0;
}

static void report(const struct sabotage *sabotage, struct fault_order *order)
{
    const struct fault_plan *plan = &sabotage->plan;
    uint64_t now = clock_now();

    order->seed = plan->seed;
    order->result = plan->faults;
    order->losses = sabotage->saboteur ? saboteur_losses(sabotage->saboteur) : 0;
    if (!has_outage_ahead(plan, now))
        return;
    faults_set(&order->result, FAULT_DOWN,
               (plan->down_at - min_u64(plan->down_at, now)) / MILLISECOND * MILLISECOND);
    if (plan->up_at != NEVER)
        faults_set(&order->result, FAULT_UP,
                   (plan->up_at - now) / MILLISECOND * MILLISECOND + MILLISECOND);
}

static void obey(void *owner, void *page)
{
    struct context *context = owner;
    struct fault_plan plan = context->sabotage.plan;
    struct fault_order order;

    memcpy(&order, page, sizeof(order));
    order.device_index = context->device->index;
    order.outcome = ORDER_NOT_OURS;
    if (faults_are_in_range(&order.changes) &&
        faults_concern(&order.changes, FAULT_DEVICE, order.device_index)) {
        change_plan(&plan, &order.changes, clock_now());
        if (order.insists_on_seed || (!plan.has_seed && !is_harmless(&plan, clock_now()))) {
            plan.seed = order.seed;
            plan.has_seed = true;
            plan.seed_in_use = false;
        }
        order.outcome = carry_out(context, &plan) ? ORDER_FAILED : ORDER_OBEYED;
        report(&context->sabotage, &order);
    }
    memcpy(page, &order, sizeof(order));
}

int sabotage_start(struct context *context)
{
    struct fault_plan plan = context->sabotage.plan;

    local_link_take_orders(context->lane.transport.link, ORDER_FAULTS, obey, context);
    return carry_out(context, &plan);
}

void sabotage_finish(struct context *context)
{
    struct saboteur *saboteur = context->sabotage.saboteur;
    struct lane *lane = &context->lane;
    unsigned steps = 0;

    if (!saboteur)
        return;
    saboteur_hurry(saboteur);

    uint32_t least = saboteur_holding(saboteur);
    for (uint64_t end = clock_now() + PATIENCE; least && clock_now() < end; wait_step(&steps)) {
        local_link_meet_peers(lane->transport.link);
        lane_catch_up(lane);
        saboteur_hurry(saboteur);
        if (saboteur_holding(saboteur) < least) {
            least = saboteur_holding(saboteur);
            end = clock_now() + PATIENCE;
        }
    }
    if (lane->network)
        roce_flush(lane->network);
}

void sabotage_stop(struct context *context)
{
    struct sabotage *sabotage = &context->sabotage;

    local_link_take_orders(context->lane.transport.link, ORDER_FAULTS, nullptr, nullptr);
    timer_stop(&sabotage->timer);
    saboteur_close(sabotage->saboteur);
    sabotage->saboteur = nullptr;
    sabotage->plan.seed_in_use = false;
    sabotage->shortcut = nullptr;
}

bool sabotage_port_is_down(struct context *context)
{
    if (!context->lane.transport.link)
        return is_down(&context->sabotage.plan, clock_now());
    update_port(context);
    return context->sabotage.down;
}

const char *sabotage_cause_of_silence(const struct context *context, const struct finding *finding)
{
    const uint64_t *values = context->sabotage.plan.faults.values;
    bool injected = finding->cause == CAUSE_INJECTED;

    if (context->sabotage.down)
        return "our port is down";
    if (injected && finding->values[0])
        return "the peer's port is down";
    /* What follows a gap has a PSN that the peer does not expect. */
    if (!injected && finding->cause && finding->cause != CAUSE_PSN)
        return nullptr;
    if (injected || values[FAULT_LOSS])
        return "packets are being lost";
    return values[FAULT_REORDER] ? "packets are being reordered" : nullptr;
}

bool sabotage_slows_packets(const struct context *context)
{
    const uint64_t *values = context->sabotage.plan.faults.values;

    return values[FAULT_DELAY] || values[FAULT_JITTER] || values[FAULT_RATE];
}
