/* Attaching UD QPs to multicast groups. An attached QP cannot be destroyed. */
#pragma once

#include "device/qp/qp.h"

int multicast_attach(struct qp *qp, const struct gid *group, uint16_t lid);
int multicast_detach(struct qp *qp, const struct gid *group, uint16_t lid);
