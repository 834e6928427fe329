#include "base/pages.h"
#include "link/traffic.h"
#include "transport/transport.h"

#define TABLE_BYTES (QP_TABLE_SIZE * sizeof(struct troubles))

static_assert(TRAFFIC_RETRIES + TROUBLE_DROP == TRAFFIC_DROPS, "a port counts each trouble");

static struct troubles *troubles_of(const struct queue_pair *qp)
{
    return &qp->transport->figures.by_qp[qp->number % QP_TABLE_SIZE];
}

COLD void figures_note(struct transport *transport, struct queue_pair *qp, enum trouble trouble)
{
    transport->figures.troubles.of[trouble]++;
    if (transport->figures.port)
        traffic_count(transport->figures.port, TRAFFIC_RETRIES + trouble, 1);
    if (!qp ||
        (!transport->figures.by_qp && !(transport->figures.by_qp = pages_alloc(TABLE_BYTES))))
        return;
    if (!qp->troubled)
        *troubles_of(qp) = (struct troubles){};
    qp->troubled = true;
    troubles_of(qp)->of[trouble]++;
}

struct troubles figures_troubles(const struct queue_pair *qp)
{
    return qp->troubled ? *troubles_of(qp) : (struct troubles){};
}

void figures_clear(struct queue_pair *qp)
{
    struct figures *figures = &qp->transport->figures;

    volume_add(&figures->former_sent, qp->sent.messages, qp->sent.bytes);
    volume_add(&figures->former_received, qp->received.messages, qp->received.bytes);
    qp->sent = qp->received = (struct volume){};
    qp->troubled = false;
}

void figures_destroy_table(struct transport *transport)
{
    pages_free(transport->figures.by_qp, TABLE_BYTES);
}
