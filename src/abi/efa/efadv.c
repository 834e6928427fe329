/* libefa.so.1: no device is an EFA. */
#include "abi/unsupported.h"

UNSUPPORTED_AT("EFA_1.0", NULL, efadv_create_driver_qp);
UNSUPPORTED_AT("EFA_1.1", NULL, efadv_create_qp_ex);
UNSUPPORTED_AT("EFA_1.1", ERRNO, efadv_query_ah);
UNSUPPORTED_AT("EFA_1.1", ERRNO, efadv_query_device);
UNSUPPORTED_AT("EFA_1.2", NULL, efadv_cq_from_ibv_cq_ex);
UNSUPPORTED_AT("EFA_1.2", NULL, efadv_create_cq);
UNSUPPORTED_AT("EFA_1.3", ERRNO, efadv_query_mr);
UNSUPPORTED_AT("EFA_1.4", ERRNO, efadv_query_cq);
UNSUPPORTED_AT("EFA_1.4", ERRNO, efadv_query_qp_wqs);
UNSUPPORTED_AT("EFA_1.5", MINUS_ERRNO, efadv_get_max_rq_depth);
UNSUPPORTED_AT("EFA_1.5", MINUS_ERRNO, efadv_get_max_sq_depth);
UNSUPPORTED_AT("EFA_1.6", NULL, efadv_qp_from_ibv_qp_ex);
UNSUPPORTED_AT("EFA_1.7", NULL, efadv_create_comp_cntr);
