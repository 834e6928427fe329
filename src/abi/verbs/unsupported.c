/* Verbs that no device of ours has. docs/differences.md lists them. */
#include "abi/unsupported.h"

UNSUPPORTED_MINUS_ERRNO(ibv_resolve_eth_l2_from_gid);
UNSUPPORTED_ERRNO(ibv_query_ece);
UNSUPPORTED_ERRNO(ibv_set_ece);
UNSUPPORTED_MINUS_ONE(ibv_dm_export_dmabuf_fd);
