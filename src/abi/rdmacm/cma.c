/* The rdma_* calls of librdmacm.so.1. Those that need a connection manager are unsupported. */
#include <rdma/rdma_cma.h>

#include "abi/unsupported.h"
#include "base/compiler.h"

const char *rdma_event_str(enum rdma_cm_event_type event)
{
    /* In the order of the enumeration, of which older headers have only a part. */
    static const char *const names[] = {
        "RDMA_CM_EVENT_ADDR_RESOLVED",     "RDMA_CM_EVENT_ADDR_ERROR",
        "RDMA_CM_EVENT_ROUTE_RESOLVED",    "RDMA_CM_EVENT_ROUTE_ERROR",
        "RDMA_CM_EVENT_CONNECT_REQUEST",   "RDMA_CM_EVENT_CONNECT_RESPONSE",
        "RDMA_CM_EVENT_CONNECT_ERROR",     "RDMA_CM_EVENT_UNREACHABLE",
        "RDMA_CM_EVENT_REJECTED",          "RDMA_CM_EVENT_ESTABLISHED",
        "RDMA_CM_EVENT_DISCONNECTED",      "RDMA_CM_EVENT_DEVICE_REMOVAL",
        "RDMA_CM_EVENT_MULTICAST_JOIN",    "RDMA_CM_EVENT_MULTICAST_ERROR",
        "RDMA_CM_EVENT_ADDR_CHANGE",       "RDMA_CM_EVENT_TIMEWAIT_EXIT",
        "RDMA_CM_EVENT_ADDRINFO_RESOLVED", "RDMA_CM_EVENT_ADDRINFO_ERROR",
    };

    return (size_t)event < ARRAY_SIZE(names) ? names[event] : "UNKNOWN EVENT";
}

static __be16 port_of(const struct sockaddr *address)
{
    switch (address->sa_family) {
    case AF_INET:
        return ((const struct sockaddr_in *)address)->sin_port;
    case AF_INET6:
        return ((const struct sockaddr_in6 *)address)->sin6_port;
    default:
        return 0;
    }
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return port_of(rdma_get_local_addr(id));
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
    return port_of(rdma_get_peer_addr(id));
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
    /* libfabric reads the count even after a failure. */
    if (num_devices)
        *num_devices = 0;
    errno = EOPNOTSUPP;
    return NULL;
}

UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_accept);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_ack_cm_event);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_bind_addr);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_connect);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_create_ep);
UNSUPPORTED_AT("RDMACM_1.0", NULL, rdma_create_event_channel);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_create_id);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_create_qp);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_create_qp_ex);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_create_srq);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_create_srq_ex);
UNSUPPORTED_AT("RDMACM_1.0", VOID, rdma_destroy_ep);
UNSUPPORTED_AT("RDMACM_1.0", VOID, rdma_destroy_event_channel);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_destroy_id);
UNSUPPORTED_AT("RDMACM_1.0", VOID, rdma_destroy_qp);
UNSUPPORTED_AT("RDMACM_1.0", VOID, rdma_destroy_srq);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_disconnect);
UNSUPPORTED_AT("RDMACM_1.0", VOID, rdma_free_devices);
UNSUPPORTED_AT("RDMACM_1.0", VOID, rdma_freeaddrinfo);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_get_cm_event);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_get_request);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_getaddrinfo);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_join_multicast);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_leave_multicast);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_listen);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_migrate_id);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_notify);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_reject);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_resolve_addr);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_resolve_route);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rdma_set_option);
UNSUPPORTED_AT("RDMACM_1.1", MINUS_ONE, rdma_join_multicast_ex);
UNSUPPORTED_AT("RDMACM_1.2", MINUS_ONE, rdma_establish);
UNSUPPORTED_AT("RDMACM_1.2", MINUS_ONE, rdma_init_qp_attr);
UNSUPPORTED_AT("RDMACM_1.3", MINUS_ONE, rdma_get_remote_ece);
UNSUPPORTED_AT("RDMACM_1.3", MINUS_ONE, rdma_reject_ece);
UNSUPPORTED_AT("RDMACM_1.3", MINUS_ONE, rdma_set_local_ece);
UNSUPPORTED_AT("RDMACM_1.4", MINUS_ONE, rdma_query_addrinfo);
UNSUPPORTED_AT("RDMACM_1.4", MINUS_ONE, rdma_resolve_addrinfo);
UNSUPPORTED_AT("RDMACM_1.4", MINUS_ONE, rdma_write_cm_event);
