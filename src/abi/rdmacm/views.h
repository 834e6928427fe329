/* The public structs of librdmacm, with what this library keeps beside them.
 *
 * As in rdma-core, QPs are made and changed through the public verbs, in the caller's thread. */
#pragma once

#include <infiniband/ib.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>

#include "abi/errors.h"
#include "abi/verbs/layout.h"
#include "base/list.h"
#include "cm/cm.h"
#include "device/port.h"

/* What releases after 39 have added, whatever headers the build finds. */
#define NEWER_RAI_SA 0x10

int rdma_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info);
int rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
                          const struct rdma_addrinfo *hints);
int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status,
                        uint64_t arg);

/* A device, as all of the process's identifiers share it. It is never closed. */
struct shared_device {
    struct ibv_context *verbs;
    struct ibv_pd *pd;
    struct ibv_xrcd *_Atomic xrcd; /* NULL until it is needed */
    uint8_t most_fetches;
};

struct channel_view {
    struct rdma_event_channel public;
    struct cm_channel *channel;
};

struct id_view {
    struct rdma_cm_id public;
    struct cm_id *id;
    bool synchronous; /* the channel is its own */
    bool connect_failed;
    struct shared_device *device;
    struct ibv_sa_path_rec path;
    struct ibv_ece local_ece;
    struct ibv_ece remote_ece;
    pthread_mutex_t groups_lock;
    uint64_t groups_joined;
    struct list groups;                       /* see multicast.c */
    struct ibv_qp_init_attr *request_qp;      /* of a listening endpoint, for each request */
    struct rdma_addrinfo *_Atomic found_info; /* until rdma_query_addrinfo() */
    struct cm_terms preface;                  /* an endpoint's own start of the private data */
};

static inline struct id_view *id_view_of(struct rdma_cm_id *id)
{
    return container_of(id, struct id_view, public);
}

static inline struct cm_channel *channel_of(struct rdma_event_channel *channel)
{
    return container_of(channel, struct channel_view, public)->channel;
}

/* Unless they say otherwise, these return 0 or a negative errno. */

/* devices.c */
int shared_device_open(const struct device *device, struct shared_device **shared);
/* NULL sets errno. */
struct ibv_xrcd *shared_device_xrcd(struct shared_device *shared);

/* addresses.c */
int address_from_public(const struct sockaddr *public, enum rdma_port_space space,
                        struct cm_address *address);
void address_to_public(const struct cm_address *address, enum cm_space space,
                       struct sockaddr_storage *public);
struct ibv_ah_attr route_to_public(const struct route *route, struct ibv_context *verbs);
/* Brings the public struct's addresses, device and path up to date. */
int id_view_refresh(struct id_view *view);

/* id.c. Both return NULL and set errno on failure; the second then destroys the request, which
 * is on `channel` even if the listener has moved since. */
struct rdma_cm_id *id_view_create(struct rdma_event_channel *channel, void *context,
                                  enum rdma_port_space space, enum ibv_qp_type qp_type);
struct rdma_cm_id *id_view_adopt(struct id_view *listener, struct cm_id *request,
                                 struct rdma_event_channel *channel);

/* events.c. Waits for a synchronous identifier's next event, and returns as a public call does. */
int id_view_await(struct id_view *view);
/* Starts something that ends with an event. Once it has started, another thread may take that
 * event and destroy an identifier that is not synchronous. */
#define FINISH(view, start)                                                                        \
    ((view)->synchronous ? (as_minus_one(start) ? -1 : id_view_await(view)) : as_minus_one(start))
void id_view_drop_event(struct id_view *view);

/* qp_states.c */
int id_view_start_qp(struct id_view *view, struct ibv_qp *qp);
/* These two do nothing without a QP. The depths are as in struct rdma_conn_param. */
int id_view_connect_qp(struct id_view *view, uint8_t responder_resources, uint8_t initiator_depth);
int id_view_fail_qp(struct id_view *view);

/* multicast.c */
int groups_finish_join(struct id_view *view, uint64_t argument, struct rdma_ud_param *param);
void groups_forget(struct id_view *view);
