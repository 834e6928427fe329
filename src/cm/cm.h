/* The connection manager: identifiers, and the channels that report on them.
 *
 * Any thread may make these calls. Those that return an int give 0 or a negative errno, which is
 * -EACCES for whatever a forked child has inherited. */
#pragma once

#include <sys/socket.h>

#include "device/device.h"
#include "transport/management/mad.h"

#define CM_DATAGRAM_QKEY 0x01234567
#define CM_AF_IB 27

struct cm_channel;
struct cm_id;

/* The values of these four are those of librdmacm. */
enum cm_space {
    CM_SPACE_IPOIB = 0x0002,
    CM_SPACE_TCP = 0x0106,
    CM_SPACE_UDP = 0x0111,
    CM_SPACE_IB = 0x013f,
};

enum cm_qp_type {
    CM_QP_ANY = 0, /* for a listener */
    CM_QP_RC = 2,
    CM_QP_UC,
    CM_QP_UD,
    CM_QP_XRC_SEND = 9,
    CM_QP_XRC_RECV,
};

enum cm_event_kind {
    CM_ADDRESS_RESOLVED,
    CM_ADDRESS_ERROR,
    CM_ROUTE_RESOLVED,
    CM_CONNECT_REQUEST = 4,
    CM_CONNECT_RESPONSE,
    CM_UNREACHABLE = 7,
    CM_REJECTED,
    CM_ESTABLISHED,
    CM_DISCONNECTED,
    CM_MULTICAST_JOIN = 12,
    CM_TIMEWAIT_EXIT = 15,
    CM_ADDRINFO_RESOLVED,
    CM_USER_EVENT = 18,
};

enum cm_option {
    CM_TYPE_OF_SERVICE,
    CM_REUSE_ADDRESS,
    CM_ONE_FAMILY,
    CM_ACK_TIMEOUT,
};

struct cm_address {
    sa_family_t family; /* AF_INET, AF_INET6, CM_AF_IB; or AF_UNSPEC for none */
    uint16_t port;
    uint32_t scope;
    struct gid gid;
};

/* How a request names the port that it is for. */
static inline uint32_t cm_service_id(enum cm_space space, uint16_t port)
{
    return (uint32_t)space << 16 | port;
}

/* What one side brings to a connection. */
struct cm_terms {
    uint32_t qpn;
    uint32_t qkey;
    uint32_t vendor_id;
    uint32_t vendor_options;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t flow_control;
    uint8_t retries;
    uint8_t rnr_retries;
    uint8_t srq;
    uint8_t data_length;
    uint8_t data[UINT8_MAX];
};

struct cm_event {
    enum cm_event_kind kind;
    int status;
    uint64_t argument;     /* as given to cm_post() */
    struct cm_id *request; /* with CM_CONNECT_REQUEST: a new identifier, on the same channel */
    struct cm_terms terms; /* the peer's, with its two depths as they bear on this side */
};

/* All that is known of an identifier's two ends, at one moment. */
struct cm_facts {
    enum cm_space space;
    enum cm_qp_type qp_type;
    struct cm_address local;
    struct cm_address remote;
    const struct device *device; /* NULL while it has no address but a wildcard */
    struct route route;
    bool has_path;
    uint8_t mtu; /* in the encoding of verbs */
    uint8_t ack_timeout;

    bool connecting; /* a request has been sent or received */
    bool negotiated; /* these are all known */
    uint32_t remote_qpn;
    uint32_t send_psn;
    uint32_t recv_psn;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t retries;
    uint8_t rnr_retries;
};

/* `owner` is freed with the channel, once it is destroyed and no thread waits on it. */
int cm_channel_create(void *owner, struct cm_channel **created);
/* Ends the connections of the identifiers that are still on it. */
void cm_channel_destroy(struct cm_channel *channel);
int cm_channel_descriptor(const struct cm_channel *channel);
/* Blocks, and fails, as a read of the descriptor does. `owner` is that of the identifier, for
 * which cm_acknowledge() must follow. */
int cm_take_event(struct cm_channel *channel, struct cm_event *event, void **owner);
void cm_acknowledge(struct cm_id *id);
int cm_post(struct cm_id *id, enum cm_event_kind kind, int status, uint64_t argument);
/* Takes back such an event, if it is still waiting. */
void cm_recall(struct cm_id *id, enum cm_event_kind kind, uint64_t argument);

int cm_id_create(struct cm_channel *channel, enum cm_space space, enum cm_qp_type qp_type,
                 struct cm_id **created);
/* Before any call that can lead to an event. */
void cm_id_set_owner(struct cm_id *id, void *owner);
/* These two wait until the events taken so far have been acknowledged. */
void cm_id_destroy(struct cm_id *id);
int cm_id_migrate(struct cm_id *id, struct cm_channel *channel);
int cm_id_set_option(struct cm_id *id, enum cm_option option, uint32_t value);
int cm_id_describe(struct cm_id *id, struct cm_facts *facts);

int cm_bind(struct cm_id *id, const struct cm_address *address);
int cm_listen(struct cm_id *id, int backlog);
int cm_resolve_address(struct cm_id *id, const struct cm_address *source,
                       const struct cm_address *destination);
/* `mtu` is the caller's own choice, or 0. */
int cm_resolve_route(struct cm_id *id, uint8_t mtu);
/* The route to the multicast group that stands for an address. */
int cm_find_group(struct cm_id *id, const struct cm_address *address, struct route *route);

int cm_connect(struct cm_id *id, const struct cm_terms *terms);
int cm_accept(struct cm_id *id, const struct cm_terms *terms);
/* Only the private data of `terms` is used. */
int cm_reject(struct cm_id *id, enum mad_reason reason, const struct cm_terms *terms);
/* The active side's QP is ready, after CM_CONNECT_RESPONSE. */
int cm_establish(struct cm_id *id);
/* The passive side's QP has had a packet. */
int cm_note_traffic(struct cm_id *id);
int cm_disconnect(struct cm_id *id);
