/* Endpoints whose QP needs creation attributes that `struct setup` does not have. */
#pragma once

#include "endpoint.h"

/* Replaces the QP, before the endpoint's address is shared. The new one is in RESET, and has the
 * old one's attributes as `adjust` leaves them. */
void endpoint_customize(struct endpoint *self, void (*adjust)(struct ibv_qp_init_attr_ex *));
/* Aims an open endpoint at the peer's, and starts both. */
void endpoint_join_peer(struct endpoint *self);
