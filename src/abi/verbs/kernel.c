/* Helpers for programs that talk to the kernel themselves: its structs, and sysfs. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi/verbs/entry_points.h"
#include "abi/verbs/ops.h"
#include "abi/verbs/views.h"
#include "base/system.h"
#include "sysfs/counters.h"
#include "sysfs/lease.h"
#include "sysfs/tree.h"

#define KERNEL_SYSFS "/sys"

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

/* Set once, without a lock that fork() could copy. */
static const char *_Atomic sysfs_root;

/* Not from SYSFS_PATH: since that was set, the process may have got other devices or addresses. */
int sysfs_prepare(void)
{
    char root[PATH_MAX];

    if (sysfs_root)
        return 0;
    standard_descriptors_fill();

    int error = sysfs_make_tree(root);
    if (is_shortage(-error))
        return error;

    char *copy = strdup(error ? KERNEL_SYSFS : root);
    if (!copy)
        return -ENOMEM;
    if (!atomic_compare_exchange_strong(&sysfs_root, &(const char *){nullptr}, copy))
        free(copy);
    else if (!error)
        lease_hold(root);
    return 0;
}

const char *ibv_get_sysfs_path(void)
{
    return sysfs_prepare() ? KERNEL_SYSFS : sysfs_root;
}

static int open_sysfs_file(const char *path)
{
    const struct sysfs_counter *counter = sysfs_counter_named(path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int error = fd >= 0 && counter ? sysfs_counter_fill(counter, ibv_get_sysfs_path(), fd) : 0;

    if (!error)
        return fd;
    close_if_open(fd);
    return as_minus_one(error);
}

/* Returns the length of the text, without its final newline. */
int ibv_read_sysfs_file(const char *directory, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }

    int fd = open_sysfs_file(path);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size);
    close_if_open(fd);
    if (length < 0)
        return -1;
    if (length && text[length - 1] == '\n')
        length--;
    if ((size_t)length == size) {
        errno = EOVERFLOW;
        return -1;
    }
    text[length] = '\0';
    return (int)length;
}
