/* Conversions for programs that talk to the kernel themselves, and so hold its structs. */
#include <string.h>

#include "abi/verbs/entry_points.h"

#define COPY(member) to->member = from->member;
#define COPY_GID(member) memcpy(&to->member, &from->member, sizeof(to->member));
#define COPY_CAP(member) to->cap.member = from->member;

// clang-format off
#define COPY_PATH_RECORD                                                                           \
    COPY_GID(dgid) COPY_GID(sgid) COPY(dlid) COPY(slid) COPY(raw_traffic) COPY(flow_label)         \
    COPY(hop_limit) COPY(traffic_class) COPY(reversible) COPY(numb_path) COPY(pkey) COPY(sl)       \
    COPY(mtu_selector) COPY(mtu) COPY(rate_selector) COPY(rate) COPY(packet_life_time_selector)    \
    COPY(packet_life_time) COPY(preference)

void ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *to, struct ib_uverbs_ah_attr *from)
{
    COPY_GID(grh.dgid) COPY(grh.flow_label) COPY(grh.sgid_index) COPY(grh.hop_limit)
    COPY(grh.traffic_class) COPY(dlid) COPY(sl) COPY(src_path_bits) COPY(static_rate)
    COPY(is_global) COPY(port_num)
}

/* Callers have set `qp_state` themselves. */
void ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *to, struct ib_uverbs_qp_attr *from)
{
    COPY(cur_qp_state) COPY(path_mtu) COPY(path_mig_state) COPY(qkey) COPY(rq_psn) COPY(sq_psn)
    COPY(dest_qp_num) COPY(qp_access_flags) COPY(pkey_index) COPY(alt_pkey_index)
    COPY(en_sqd_async_notify) COPY(sq_draining) COPY(max_rd_atomic) COPY(max_dest_rd_atomic)
    COPY(min_rnr_timer) COPY(port_num) COPY(timeout) COPY(retry_cnt) COPY(rnr_retry)
    COPY(alt_port_num) COPY(alt_timeout) COPY_CAP(max_send_wr) COPY_CAP(max_recv_wr)
    COPY_CAP(max_send_sge) COPY_CAP(max_recv_sge) COPY_CAP(max_inline_data)
    ibv_copy_ah_attr_from_kern(&to->ah_attr, &from->ah_attr);
    ibv_copy_ah_attr_from_kern(&to->alt_ah_attr, &from->alt_ah_attr);
}
// clang-format on

void ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *to, struct ib_user_path_rec *from)
{
    COPY_PATH_RECORD
}

void ibv_copy_path_rec_to_kern(struct ib_user_path_rec *to, struct ibv_sa_path_rec *from)
{
    COPY_PATH_RECORD
}
