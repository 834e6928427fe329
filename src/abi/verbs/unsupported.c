/* Verbs that no device of ours has. docs/differences.md lists them. */
#include "abi/unsupported.h"

UNSUPPORTED_ERRNO(ibv_attach_mcast);
UNSUPPORTED_ERRNO(ibv_detach_mcast);
UNSUPPORTED_MINUS_ONE(ibv_rereg_mr);
UNSUPPORTED_MINUS_ERRNO(ibv_resolve_eth_l2_from_gid);
UNSUPPORTED_NULL(ibv_import_device);
UNSUPPORTED_NULL(ibv_import_pd);
UNSUPPORTED_NULL(ibv_import_mr);
UNSUPPORTED_NULL(ibv_import_dm);
UNSUPPORTED_VOID(ibv_unimport_pd);
UNSUPPORTED_VOID(ibv_unimport_mr);
UNSUPPORTED_VOID(ibv_unimport_dm);
UNSUPPORTED_ERRNO(ibv_query_ece);
UNSUPPORTED_ERRNO(ibv_set_ece);
UNSUPPORTED_NULL(ibv_reg_dmabuf_mr);
UNSUPPORTED_NULL(ibv_alloc_dmah);
UNSUPPORTED_ERRNO(ibv_dealloc_dmah);
UNSUPPORTED_NULL(ibv_reg_mr_ex);
UNSUPPORTED_MINUS_ONE(ibv_dm_export_dmabuf_fd);
UNSUPPORTED_MINUS_ONE(ibv_export_buf_dmabuf_fd);
UNSUPPORTED_NULL(ibv_create_comp_cntr);
UNSUPPORTED_ERRNO(ibv_destroy_comp_cntr);
UNSUPPORTED_ERRNO(ibv_inc_comp_cntr);
UNSUPPORTED_ERRNO(ibv_inc_err_comp_cntr);
UNSUPPORTED_ERRNO(ibv_qp_attach_comp_cntr);
UNSUPPORTED_ERRNO(ibv_read_comp_cntr);
UNSUPPORTED_ERRNO(ibv_read_err_comp_cntr);
UNSUPPORTED_ERRNO(ibv_set_comp_cntr);
UNSUPPORTED_ERRNO(ibv_set_err_comp_cntr);
UNSUPPORTED_ERRNO(_ibv_query_comp_cntr_caps);
