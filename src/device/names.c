#include "device/names.h"

#include "base/names.h"
#include "device/objects/mr.h"
#include "device/qp/qp.h"

const char *name_of_state(uint32_t state)
{
    static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};

    return NAME_IN(names, state, "unknown");
}

const char *name_of_service(uint32_t flags)
{
    static const char *const names[] = {"RC", "UC", "UD", "raw packet", "SRD"};

    return flags & PACKET_XRC ? "XRC" : NAME_IN(names, __builtin_ffs((int)flags) - 1, "unknown");
}

const char *name_of_work(uint32_t op)
{
    static const char *const names[] = {
        [WORK_WRITE] = "RDMA write",
        [WORK_WRITE_IMMEDIATE] = "RDMA write with immediate",
        [WORK_SEND] = "send",
        [WORK_SEND_IMMEDIATE] = "send with immediate",
        [WORK_READ] = "RDMA read",
        [WORK_COMPARE_SWAP] = "compare-and-swap",
        [WORK_FETCH_ADD] = "fetch-and-add",
        [WORK_INVALIDATE] = "local invalidate",
        [WORK_BIND] = "window bind",
        [WORK_SEND_INVALIDATE] = "send with invalidate",
        [WORK_FLUSH] = "flush",
        [WORK_ATOMIC_WRITE] = "atomic write",
    };

    return NAME_IN(names, op, "unknown");
}

/* Joins with "|" the names of the bits that are set, each after `prefix`. A name may be NULL. */
static struct phrase name_of_flags(const char *prefix, const char *const *names, size_t count,
                                   uint32_t flags)
{
    struct phrase list = {""};

    for (uint32_t bit = 0; bit < count; bit++) {
        if (!(flags >> bit & 1) || !names[bit])
            continue;
        list = phrase("%s%s%s%s", list.text, *list.text ? "|" : "", prefix, names[bit]);
        flags ^= 1U << bit;
    }
    return flags || !*list.text ? phrase("%s%s%#x", list.text, *list.text ? "|" : "", flags) : list;
}

struct phrase name_of_access(uint32_t access)
{
    static const char *const names[] = {
        "LOCAL_WRITE", "REMOTE_WRITE", "REMOTE_READ", "REMOTE_ATOMIC", "MW_BIND",
        "ZERO_BASED",  "ON_DEMAND",    "HUGETLB",     "FLUSH_GLOBAL",  "FLUSH_PERSISTENT",
    };

    return name_of_flags("IBV_ACCESS_", names, ARRAY_SIZE(names), access);
}

struct phrase name_of_qp_attributes(uint32_t mask)
{
    // clang-format off
    static const char *const names[] = {
        "STATE", "CUR_STATE", "EN_SQD_ASYNC_NOTIFY", "ACCESS_FLAGS", "PKEY_INDEX", "PORT", "QKEY",
        "AV", "PATH_MTU", "TIMEOUT", "RETRY_CNT", "RNR_RETRY", "RQ_PSN", "MAX_QP_RD_ATOMIC",
        "ALT_PATH", "MIN_RNR_TIMER", "SQ_PSN", "MAX_DEST_RD_ATOMIC", "PATH_MIG_STATE", "CAP",
        "DEST_QPN", [25] = "RATE_LIMIT",
    };
    // clang-format on

    return name_of_flags("IBV_QP_", names, ARRAY_SIZE(names), mask);
}

struct phrase name_of_send_flags(uint32_t flags)
{
    static const char *const names[] = {"FENCE", "SIGNALED", "SOLICITED", "INLINE", "IP_CSUM"};

    return name_of_flags("IBV_SEND_", names, ARRAY_SIZE(names), flags);
}

const char *name_of_kind(enum object_kind kind)
{
    static const char *const names[OBJECT_KINDS] = {
        [OBJECT_PD] = "PD",
        [OBJECT_MR] = "MR",
        [OBJECT_AH] = "AH",
        [OBJECT_CHANNEL] = "completion channel",
        [OBJECT_CQ] = "CQ",
        [OBJECT_SRQ] = "SRQ",
        [OBJECT_QP] = "QP",
        [OBJECT_MW] = "MW",
        [OBJECT_DM] = "DM",
        [OBJECT_BUFFER] = "buffer",
        [OBJECT_DMA_HANDLE] = "DMA handle",
        [OBJECT_THREAD_DOMAIN] = "thread domain",
        [OBJECT_XRCD] = "XRC domain",
        [OBJECT_COUNTER] = "completion counter",
        [OBJECT_ATTACHMENT] = "multicast attachment",
        [OBJECT_WQ] = "WQ",
        [OBJECT_INDIRECTION] = "indirection table",
        [OBJECT_FLOW] = "flow",
    };

    return names[kind];
}

struct phrase name_by_number(enum object_kind kind, uint32_t number)
{
    if (kind == OBJECT_MR || kind == OBJECT_MW)
        return phrase("%s (%s %#x)", name_of_kind(kind), kind == OBJECT_MR ? "lkey" : "rkey",
                      number);
    return phrase("%s %#x", name_of_kind(kind), number);
}

struct phrase name_of_object(const struct object *object)
{
    switch (object->kind) {
    case OBJECT_QP:
    case OBJECT_WQ:
        return name_by_number(object->kind, ((const struct qp *)object)->transport.number);
    case OBJECT_MR:
        return name_by_number(object->kind, ((const struct mr *)object)->region.lkey);
    case OBJECT_MW:
        return name_by_number(object->kind, ((const struct mr *)object)->region.rkey);
    default:
        return name_by_number(object->kind, object->handle);
    }
}
