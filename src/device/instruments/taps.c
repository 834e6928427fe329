#include "device/instruments/taps.h"

#include <errno.h>

#include "base/settings.h"
#include "device/qp/qp.h"
#include "device/routing.h"
#include "link/tap/recorder.h"
#include "transport/instruments/injector.h"
#include "transport/operations.h"

static char capture_path[PATH_MAX];

int taps_read_settings(void)
{
    return setting_copy_path(SETTING_PCAP, capture_path) ? sabotage_read_settings() : -EINVAL;
}

static bool connection_of(void *owner, uint32_t qpn, struct link_connection *connection)
{
    struct context *context = owner;
    struct queue_pair *qp = transport_find_qp(&context->lane.transport, qpn);

    if (!qp || !(qp->service & CONNECTED_SERVICES) || qp->state < QP_RTR)
        return false;
    *connection = (struct link_connection){
        .route = port_route(&context->port, &qp_behind(qp)->attributes.path),
        .services = qp->marks,
    };
    connection->route.remote = qp_is_remote(qp);
    return true;
}

static struct gid gid_of_port(void *owner, uint32_t number)
{
    return routing_port_gid(owner, number);
}

static int start_capture(struct context *context)
{
    struct lane *lane = &context->lane;
    /* First, so that the capture shows the verdicts of faults that are ordered later. */
    int error = injector_open(&lane->transport);

    lane->transport.link->shortcut = nullptr;
    return error ? error
                 : recorder_open(&(struct recorder_options){
                       .path = capture_path,
                       .link = lane->transport.link,
                       .wire = lane->network ? lane->uplink.wire : nullptr,
                       .port = &context->port.addresses,
                       .owner = context,
                       .connection_of = connection_of,
                       .gid_of_port = gid_of_port,
                   });
}

int taps_start(struct context *context)
{
    int error = *capture_path ? start_capture(context) : 0;

    return error ? error : sabotage_start(context);
}

void taps_stop(struct context *context)
{
    struct transport *transport = &context->lane.transport;

    if (!transport->link)
        return;
    sabotage_stop(context);
    recorder_close(transport->link->recorder);
    injector_close(transport);
}
