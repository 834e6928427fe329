/* The names of constants. Scripts match on them, so they are those that rdma-core prints. */
#include "base/names.h"
#include "abi/verbs/entry_points.h"

const char *ibv_node_type_str(enum ibv_node_type node_type)
{
    static const char *const names[] = {
        nullptr,
        "InfiniBand channel adapter",
        "InfiniBand switch",
        "InfiniBand router",
        "iWARP NIC",
        "usNIC",
        "usNIC UDP",
        "unspecified",
    };

    return NAME_IN(names, node_type, "unknown");
}

const char *ibv_port_state_str(enum ibv_port_state port_state)
{
    static const char *const names[] = {
        "no state change (NOP)", "down", "init", "armed", "active", "active defer",
    };

    return NAME_IN(names, port_state, "unknown");
}

const char *ibv_event_type_str(enum ibv_event_type event)
{
    static const char *const names[] = {
        "CQ error",
        "local work queue catastrophic error",
        "invalid request local work queue error",
        "local access violation work queue error",
        "communication established",
        "send queue drained",
        "path migrated",
        "path migration request error",
        "local catastrophic error",
        "port active",
        "port error",
        "LID change",
        "P_Key change",
        "SM change",
        "SRQ catastrophic error",
        "SRQ limit reached",
        "last WQE reached",
        "client reregistration",
        "GID table change",
        "WQ fatal",
        "Device link speed change",
    };

    return NAME_IN(names, event, "unknown");
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
    static const char *const names[] = {
        "success",
        "local length error",
        "local QP operation error",
        "local EE context operation error",
        "local protection error",
        "Work Request Flushed Error",
        "memory management operation error",
        "bad response error",
        "local access error",
        "remote invalid request error",
        "remote access error",
        "remote operation error",
        "transport retry counter exceeded",
        "RNR retry counter exceeded",
        "local RDD violation error",
        "remote invalid RD request",
        "aborted error",
        "invalid EE context number",
        "invalid EE context state",
        "fatal error",
        "response timeout error",
        "general error",
        "TM error",
        "TM software rendezvous",
    };

    return NAME_IN(names, status, "unknown");
}

const char *_ibv_wr_opcode_str(enum ibv_wr_opcode opcode)
{
    static const char *const names[] = {
        "rdma-write",
        "rdma-write-with-imm",
        "send",
        "send-with-imm",
        "rdma-read",
        "atomic-cmp-and-swp",
        "atomic-fetch-and-add",
        "local-inv",
        "bind-mw",
        "send-with-inv",
        "tso",
        "driver1",
        nullptr,
        nullptr,
        "flush",
        "atomic-write",
    };

    return NAME_IN(names, opcode, "unknown");
}
