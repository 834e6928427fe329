/* libhns.so.1: no device is a HiSilicon one. Vendors' builds add hnsdv_open_device to rdma-core's
 * names. */
#include "abi/unsupported.h"

UNSUPPORTED_AT("HNS_1.0", NULL, hnsdv_create_qp);
UNSUPPORTED_AT("HNS_1.0", FALSE, hnsdv_is_supported);
UNSUPPORTED_AT("HNS_1.0", NULL, hnsdv_open_device);
UNSUPPORTED_AT("HNS_1.0", ERRNO, hnsdv_query_device);
