#include "custom_qp.h"

#include "check.h"
#include "peer.h"

void endpoint_customize(struct endpoint *self, void (*adjust)(struct ibv_qp_init_attr_ex *))
{
    struct ibv_qp_init_attr_ex init = {
        .qp_type = self->qp->qp_type,
        .send_cq = self->qp->send_cq,
        .recv_cq = self->qp->recv_cq,
        .srq = self->qp->srq,
        .cap = query(self).cap,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = self->pd,
    };

    adjust(&init);
    destroy(self->qp);
    self->qp = own(QP, ibv_create_qp_ex(self->pd->context, &init));
    self->local.qpn = self->qp->qp_num;
}

void endpoint_join_peer(struct endpoint *self)
{
    struct address remote;

    exchange(&self->local, &remote, sizeof(remote));
    endpoint_aim(self, &remote);
    endpoint_start(self);
}
