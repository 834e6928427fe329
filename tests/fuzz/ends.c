#include "ends.h"

#include <fcntl.h>
#include <poll.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/settings.h"
#include "device/instruments/taps.h"
#include "device/objects/multicast.h"
#include "device/registry.h"
#include "input.h"
#include "wire.h"
#include "world.h"

#define GUARD_BYTE 0xa5
#define IOVA 0x700000
#define SGES 2
#define GROUP_LID 0xc001
#define WRITABLE                                                                                   \
    (ACCESS_LOCAL_WRITE | ACCESS_REMOTE_CHANGE | ACCESS_REMOTE_READ | ACCESS_BIND |                \
     ACCESS_FLUSH_GLOBAL | ACCESS_FLUSH_PERSISTENT)

struct end ends[2];

/* The kernel's copies pass AddressSanitizer by, so the guards have a pattern as well. */
static struct store {
    alignas(4096) uint8_t guard_0[4096];
    uint8_t plain[REGION_BYTES];
    uint8_t guard_1[4096];
    uint8_t on_demand[REGION_BYTES];
    uint8_t guard_2[4096];
    uint8_t read_only[SMALL_REGION_BYTES];
    uint8_t guard_3[4096];
    uint8_t of_other_domain[SMALL_REGION_BYTES];
    uint8_t guard_4[4096];
} stores[2];

static uint32_t descriptors_before;
static const struct gid group_gid = {{0xff, 0x0e, [15] = 9}};

static const enum qp_type types[PAIRINGS][2] = {
    [RC] = {QP_TYPE_RC, QP_TYPE_RC},
    [RC_SHARING_RECEIVES] = {QP_TYPE_RC, QP_TYPE_RC},
    [RC_MATCHING_TAGS] = {QP_TYPE_RC, QP_TYPE_RC},
    [XRC] = {QP_TYPE_XRC_SEND, QP_TYPE_XRC_RECV},
    [UC] = {QP_TYPE_UC, QP_TYPE_UC},
    [UD] = {QP_TYPE_UD, QP_TYPE_UD},
    [RAW] = {QP_TYPE_RAW, QP_TYPE_RAW},
    [SRD] = {QP_TYPE_SRD, QP_TYPE_SRD},
    [SRD_UNSOLICITED] = {QP_TYPE_SRD, QP_TYPE_SRD},
};

static uint32_t count_descriptors(void)
{
    struct pollfd fds[128];

    for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
        fds[i] = (struct pollfd){(int)i};
    require(poll(fds, ARRAY_SIZE(fds), 0) >= 0);

    uint32_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
        count += !(fds[i].revents & POLLNVAL);
    return count;
}

static void lay_store(struct store *store)
{
    memset(store, GUARD_BYTE, sizeof(*store));
    ASAN_POISON_MEMORY_REGION(store, sizeof(*store));
    ASAN_UNPOISON_MEMORY_REGION(store->plain, sizeof(store->plain));
    ASAN_UNPOISON_MEMORY_REGION(store->on_demand, sizeof(store->on_demand));
    ASAN_UNPOISON_MEMORY_REGION(store->read_only, sizeof(store->read_only));
    memset(store->plain, 0, sizeof(store->plain));
    memset(store->on_demand, 0, sizeof(store->on_demand));
}

static bool is_untouched(const uint8_t *start, const uint8_t *end)
{
    return *start == GUARD_BYTE && !memcmp(start, start + 1, end - start - 1);
}

static void check_store(struct store *store)
{
    ASAN_UNPOISON_MEMORY_REGION(store, sizeof(*store));
    require(is_untouched(store->guard_0, store->plain));
    require(is_untouched(store->guard_1, store->on_demand));
    require(is_untouched(store->guard_2, (const uint8_t *)(store + 1)));
}

static struct mr *add_region(struct pd *pd, struct mr_request request)
{
    struct mr *mr;

    request.iova = IOVA + (uintptr_t)request.start % getpagesize();
    request.access &= pd->object.context->limits->access;
    require(!mr_register(pd, &request, &mr));
    return mr;
}

static void add_regions(struct end *end, struct store *store)
{
    struct mr **regions = end->regions;
    struct memory *buffer;
    struct pd *other;

    lay_store(store);
    require(!pd_create(end->context, &other));
    regions[PLAIN] =
        add_region(end->pd, (struct mr_request){store->plain, REGION_BYTES, .access = WRITABLE});
    regions[ON_DEMAND] =
        add_region(end->pd, (struct mr_request){store->on_demand, REGION_BYTES,
                                                .access = WRITABLE | ACCESS_ON_DEMAND});
    regions[READ_ONLY] =
        add_region(end->pd, (struct mr_request){store->read_only, SMALL_REGION_BYTES,
                                                .access = ACCESS_REMOTE_READ});
    regions[OF_OTHER_DOMAIN] = add_region(
        other, (struct mr_request){store->of_other_domain, SMALL_REGION_BYTES, .access = WRITABLE});
    if (take_seldom() && !buffer_create(end->pd, SMALL_REGION_BYTES, &buffer)) {
        regions[IN_ARENA] =
            add_region(end->pd, (struct mr_request){buffer->block.start, SMALL_REGION_BYTES,
                                                    .access = WRITABLE, .memory = buffer});
        memory_release(buffer);
    }
    if (mw_create(end->pd, REGION_WINDOW_2, &regions[WINDOW]))
        regions[WINDOW] = nullptr;
    if (mr_create_null(end->pd, &regions[NOWHERE]))
        regions[NOWHERE] = nullptr;
}

static void open_end(struct end *end, const struct model *model, uint32_t host, bool with_network)
{
    *end = (struct end){
        .peer = &ends[end == ends],
        .device = {.model = model,
                   .guid = host,
                   .link = {.fabric = fabric_of_host(host),
                            .shortcut = true,
                            .short_numbers = model->quirks & QUIRK_SHORT_NUMBERS},
                   .interface = with_network ? INTERFACE : nullptr},
    };
    require(!context_open(&end->device, &end->context));
    end->lane = &end->context->lane;
    if (model->vendor_api == VENDOR_API_HNS)
        dca_pool_init(&end->context->dca, (struct dca_limits){4096, 0, 65536});
    require(!pd_create(end->context, &end->pd));
    require(!cq_create(end->context, &(struct cq_request){.depth = take_seldom() ? 3 : 16 * DEPTH},
                       &end->cq));
    add_regions(end, &stores[end - ends]);
    context_watch_port(end->context);
    require(end->lane->transport.link);
}

static void aim(struct end *end, bool ipv4)
{
    const struct port *port = &end->peer->context->port;
    uint32_t index = port->link_layer == LINK_LAYER_ETHERNET && ipv4 ? IPV4_GID_INDEX : 0;

    end->path = (struct path){
        .destination = port->addresses.gids[index],
        .dest_lid = port->link_layer == LINK_LAYER_INFINIBAND ? port->addresses.lid : 0,
        .source_index = index,
        .hop_limit = 64,
        .port = PORT_NUMBER,
        .global = port->link_layer != LINK_LAYER_INFINIBAND || ipv4,
    };
    require(!ah_create(end->pd, &end->path, &end->ah));
    if (!end->context->limits->objects[OBJECT_ATTACHMENT])
        return;

    struct path to_group = {group_gid, .dest_lid = GROUP_LID, .port = PORT_NUMBER, .global = true};
    require(!ah_create(end->pd, &to_group, &end->group));
}

void ends_open(bool on_one_host, bool with_network)
{
    const struct model *model = &models[take_below(model_count)];
    bool ipv4 = take_flag();

    descriptors_before = count_descriptors();
    if (with_network && model->link_layer == LINK_LAYER_INFINIBAND)
        model = models;
    /* A capture reads every packet once more. */
    require(!setenv(SETTING_PCAP, take_seldom() ? "capture" : "", true) && !taps_read_settings());
    open_end(&ends[0], model, 1, with_network);
    open_end(&ends[1], model, on_one_host ? 1 : 2, with_network);
    aim(&ends[0], ipv4);
    aim(&ends[1], ipv4);
}

static int destroy(struct object *object)
{
    switch (object->kind) {
    case OBJECT_FLOW:
        return flow_destroy((struct flow *)object);
    case OBJECT_ATTACHMENT:
        return multicast_detach((struct qp *)object->needs[0], &group_gid, GROUP_LID);
    case OBJECT_QP:
        return qp_destroy((struct qp *)object);
    case OBJECT_SRQ:
        return srq_destroy((struct srq *)object);
    case OBJECT_XRCD:
        return xrcd_close((struct xrcd *)object);
    case OBJECT_CQ:
        return cq_destroy((struct cq *)object);
    case OBJECT_AH:
        return ah_destroy((struct ah *)object);
    case OBJECT_MW:
    case OBJECT_MR:
        return mr_destroy((struct mr *)object);
    default:
        return object_destroy(object);
    }
}

static void close_end(struct end *end)
{
    static const enum object_kind order[] = {OBJECT_FLOW, OBJECT_ATTACHMENT, OBJECT_QP, OBJECT_SRQ,
                                             OBJECT_XRCD, OBJECT_CQ,         OBJECT_AH, OBJECT_MW,
                                             OBJECT_MR,   OBJECT_PD};

    for (size_t i = 0; i < ARRAY_SIZE(order); i++)
        for_each_object (object, &end->context->objects)
            require(object->kind != order[i] || !destroy(object));
    context_close(end->context);
    context_release(end->context);
}

void ends_close(void)
{
    close_end(&ends[0]);
    /* The other hears of it. */
    lane_lock(ends[1].lane);
    local_link_meet_peers(ends[1].lane->transport.link);
    lane_unlock(ends[1].lane);
    close_end(&ends[1]);
    wire_clear();
    check_store(&stores[0]);
    check_store(&stores[1]);
    require(count_descriptors() == descriptors_before);
    (void)remove("capture");
}

struct end *take_end(void)
{
    return &ends[take_flag()];
}

const struct region *take_region(const struct end *end)
{
    uint32_t use = take_below(2 * REGIONS);

    return &(use < REGIONS && end->regions[use] ? end->regions[use] : end->regions[PLAIN])->region;
}

void end_lose_region(struct end *end, enum region_use use)
{
    if (use != PLAIN && end->regions[use] && !mr_destroy(end->regions[use]))
        end->regions[use] = nullptr;
}

struct route route_from(const struct end *end, bool to_group)
{
    return (to_group && end->group ? end->group : end->ah)->route;
}

static void add_shared_queue(struct end *end, enum pairing pairing, struct qp_request *request)
{
    struct srq_request shared = {.pd = end->pd, .depth = DEPTH, .sges = SGES};

    if (pairing == XRC) {
        require(!xrcd_open(end->context, -1, O_CREAT, &request->xrcd));
        shared.xrcd = request->xrcd;
    } else if (pairing == RC_MATCHING_TAGS) {
        shared.tags = shared.tag_commands = DEPTH;
        /* The device then carries out rendezvous on the send queue. */
        request->capacity.send_depth = end == ends ? DEPTH : 0;
    }
    shared.cq = pairing == RC_SHARING_RECEIVES ? nullptr : end->cq;
    require(!srq_create(&shared, &end->srqs[pairing]));
    request->srq = end->srqs[pairing];
}

static void add_qp(struct end *end, enum pairing pairing)
{
    struct qp_request request = {
        .type = types[pairing][end - ends],
        .pd = end->pd,
        .send_cq = end->cq,
        .recv_cq = end->cq,
        .capacity = {DEPTH, DEPTH, SGES, SGES},
        .options = QP_OPTION_DCA | (pairing == SRD_UNSOLICITED ? QP_OPTION_UNSOLICITED : 0),
    };
    struct flow *flow;

    if (pairing > RC && pairing <= XRC)
        add_shared_queue(end, pairing, &request);
    require(!qp_create(end->context, &request, &end->qps[pairing]));
    if (pairing == UD && end->group)
        require(!multicast_attach(end->qps[UD], &group_gid, GROUP_LID));
    if (pairing == RAW)
        require(!flow_create(end->qps[RAW], FLOW_NORMAL, 0, &(struct steering_rule){}, &flow));
}

void pairing_connect(enum pairing pairing)
{
    static const uint32_t masks[] = {
        [QP_INIT] = QP_PKEY_INDEX | QP_PORT | QP_QKEY | QP_ACCESS,
        [QP_RTR] = QP_PATH | QP_MTU | QP_DEST_QPN | QP_RECV_PSN | QP_FETCHES_IN | QP_RNR_TIMER,
        [QP_RTS] = QP_SEND_PSN | QP_TIMEOUT | QP_RETRIES | QP_RNR_RETRIES | QP_FETCHES_OUT,
    };
    struct qp_attributes wanted = {
        .access = WRITABLE, .qkey = QKEY, .port = PORT_NUMBER, .timeout = 10, .rnr_timer = 12};

    wanted.mtu = 1 + take_below(mtu_code(ends->context->port.mtu));
    wanted.send_psn = wanted.recv_psn = PSN_MASK - take_below(64);
    wanted.retries = wanted.rnr_retries = 7 - take_below(8);
    wanted.fetches_in = wanted.fetches_out = MAX_FETCHES - take_below(MAX_FETCHES);
    for (wanted.state = QP_RESET; wanted.state <= QP_RTS; wanted.state++) {
        for (struct end *end = ends; end < ends + 2; end++) {
            struct qp *qp = end->qps[pairing];

            wanted.path = end->path;
            wanted.dest_qpn = end->peer->qps[pairing]->transport.number;
            require(
                !qp_modify(qp, &wanted, QP_STATE | (masks[wanted.state] & qp->kind->attributes)));
        }
    }
}

enum pairing take_pairing(void)
{
    enum pairing pairing = take_below(PAIRINGS);

    while (!qp_kind_of(ends->device.model, types[pairing][0]))
        pairing = (pairing + 4) % PAIRINGS;
    if (!ends->qps[pairing]) {
        add_qp(&ends[0], pairing);
        add_qp(&ends[1], pairing);
        pairing_connect(pairing);
    }
    return pairing;
}
