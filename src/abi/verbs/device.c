/* Listing, opening and closing devices. */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "abi/vendors.h"
#include "abi/verbs/entry_points.h"
#include "abi/verbs/ops.h"
#include "base/system.h"
#include "device/registry.h"
#include "sysfs/layout.h"

static struct device_view views[MAX_DEVICES];

static const struct vendor_calls vendors[] = {
    [VENDOR_API_EFA] = {.efa = &efa_calls},
    [VENDOR_API_HNS] = {.hns = &hns_calls},
};

/* Where the tree's own path is too long, the shim still leads to it. */
static void name_directory(char path[IBV_SYSFS_PATH_MAX], const char *class, const char *name)
{
    if (snprintf(path, IBV_SYSFS_PATH_MAX, "%s/%s/%s", ibv_get_sysfs_path(), class, name) >=
        IBV_SYSFS_PATH_MAX)
        (void)snprintf(path, IBV_SYSFS_PATH_MAX, "/sys/%s/%s", class, name);
}

static void describe_devices(void)
{
    const struct device *devices;

    for (int i = 0; i < devices_list(&devices); i++) {
        struct ibv_device *public = &views[i].public;
        const struct model *model = devices[i].model;
        bool standard = model->link_layer != LINK_LAYER_UNSPECIFIED;

        views[i].device = &devices[i];
        vendor_calls_set(public, &vendors[model->vendor_api]);
        public->node_type = standard ? IBV_NODE_CA : IBV_NODE_UNSPECIFIED;
        public->transport_type = standard ? IBV_TRANSPORT_IB : IBV_TRANSPORT_UNSPECIFIED;
        (void)snprintf(public->name, sizeof(public->name), "%s", device_name(&devices[i]).text);
        (void)snprintf(public->dev_name, sizeof(public->dev_name), VERBS_NAME_PREFIX "%d", i);
        name_directory(public->dev_path, SYSFS_VERBS_CLASS, public->dev_name);
        name_directory(public->ibdev_path, SYSFS_DEVICE_CLASS, public->name);
    }
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct device *devices;
    int count = devices_list(&devices);

    if (num_devices)
        *num_devices = 0;

    int error = count < 0 ? count : sysfs_prepare();
    if (error)
        return as_null(error);

    struct ibv_device **list = calloc(count + 1, sizeof(struct ibv_device *));
    if (!list)
        return nullptr;
    pthread_once(&once, describe_devices);
    for (int i = 0; i < count; i++)
        list[i] = &views[i].public;
    if (num_devices)
        *num_devices = count;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
    return htobe64(VIEW(device, device)->device->guid);
}

/* The index is the kernel's, for use with netlink, and the kernel does not know us. */
int ibv_get_device_index(struct ibv_device *device)
{
    (void)device;
    return -1;
}

/* An operation that is exported too is called by its public symbol, so that it is traced. */
#define EXPORTED(name) extern typeof(name) exported_##name __asm__(#name)
EXPORTED(ibv_query_device);
EXPORTED(ibv_query_port);
EXPORTED(ibv_free_buf);
EXPORTED(ibv_alloc_buf);
EXPORTED(ibv_reg_mr_ex);
EXPORTED(ibv_dealloc_dmah);
EXPORTED(ibv_alloc_dmah);

/* An operation that is left out fails with EOPNOTSUPP in the caller's inline code. */
static const struct verbs_context operations = {
    .query_port = op_query_port,
    .query_device_ex = op_query_device_ex,
    .create_cq_ex = op_create_cq_ex,
    .create_qp_ex = op_create_qp_ex,
    .query_rt_values = op_query_rt_values,
    .alloc_parent_domain = op_alloc_parent_domain,
    .alloc_td = op_alloc_td,
    .dealloc_td = op_dealloc_td,
    .open_xrcd = op_open_xrcd,
    .close_xrcd = op_close_xrcd,
    .alloc_null_mr = op_alloc_null_mr,
    .advise_mr = op_advise_mr,
    .alloc_dm = op_alloc_dm,
    .free_dm = op_free_dm,
    .reg_dm_mr = op_reg_dm_mr,
    .create_srq_ex = op_create_srq_ex,
    .get_srq_num = op_get_srq_num,
    .post_srq_ops = op_post_srq_ops,
    .create_wq = op_create_wq,
    .modify_wq = op_modify_wq,
    .destroy_wq = op_destroy_wq,
    .create_rwq_ind_table = op_create_rwq_ind_table,
    .destroy_rwq_ind_table = op_destroy_rwq_ind_table,
    .modify_cq = op_modify_cq,
    .open_qp = op_open_qp,
    .ibv_create_flow = op_create_flow,
    .ibv_destroy_flow = op_destroy_flow,
    .sz = NEWEST_CONTEXT_SIZE,
    .context =
        {
            .ops =
                {
                    ._compat_query_device = exported_ibv_query_device,
                    ._compat_query_port = exported_ibv_query_port,
                    .alloc_mw = op_alloc_mw,
                    .bind_mw = op_bind_mw,
                    .dealloc_mw = op_dealloc_mw,
                    .poll_cq = op_poll_cq,
                    .req_notify_cq = op_req_notify_cq,
                    .post_send = op_post_send,
                    .post_recv = op_post_recv,
                    .post_srq_recv = op_post_srq_recv,
                },
            .mutex = PTHREAD_MUTEX_INITIALIZER,
            .abi_compat = __VERBS_ABI_IS_EXTENDED,
        },
};

static const struct newer_context_ops newer_operations = {
    .free_buf = exported_ibv_free_buf,
    .alloc_buf = exported_ibv_alloc_buf,
    .reg_mr_ex = exported_ibv_reg_mr_ex,
    .dealloc_dmah = exported_ibv_dealloc_dmah,
    .alloc_dmah = exported_ibv_alloc_dmah,
};

/* For a context that has just been opened, unless `error` says otherwise. */
static struct ibv_context *present(int error, struct context *const *opened)
{
    if (error)
        return as_null(error);

    struct context *context = *opened;
    struct context_view *view =
        check_start() ? check_allocate(KIND_CONTEXT, sizeof(*view)) : calloc(1, sizeof(*view));
    if (!view) {
        context_close(context);
        context_release(context);
        return as_null(-ENOMEM);
    }

    struct ibv_context *public = &view->public.verbs.context;
    view->context = context;
    view->references = 1;
    view->public.verbs = operations;
    memcpy((char *)(&view->public + 1) - NEWEST_CONTEXT_SIZE, &newer_operations,
           sizeof(newer_operations));
    public->device = &views[context->device->index].public;
    public->cmd_fd = context->identity;
    public->async_fd = context->async_events.fd;
    public->num_comp_vectors = (int)context->limits->completion_vectors;
    if (checking)
        check_wrap_context(public);
    trace_context(&view->public.verbs);
    return public;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    size_t index = ((uintptr_t)device - (uintptr_t)views) / sizeof(views[0]);
    struct context *context;

    if (index >= MAX_DEVICES || !views[index].device)
        return as_null(-ENODEV);

    struct ibv_context *public = present(context_open(views[index].device, &context), &context);
    if (public && sabotage_is_scheduled(context))
        context_watch_port(context);
    return public;
}

struct ibv_context *ibv_import_device(int cmd_fd)
{
    struct context *context;
    struct ibv_context *public = present(context_import(cmd_fd, &context), &context);

    if (public) {
        context_view_of(public)->imported = cmd_fd != public->cmd_fd;
        public->cmd_fd = cmd_fd;
    }
    return public;
}

int ibv_close_device(struct ibv_context *context)
{
    if (view_is_dead(context_view_of(context)))
        return as_minus_one(-EINVAL);
    if (checking)
        check_close(context);
    if (context_view_of(context)->imported)
        close_if_open(context->cmd_fd);
    context_close(context_view_of(context)->context);
    context_view_release(context_view_of(context));
    return 0;
}

/* Nothing is pinned, so fork() needs no preparation. */

int ibv_fork_init(void)
{
    return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}

int ibv_dontfork_range(void *start, size_t length)
{
    (void)start;
    (void)length;
    return 0;
}

int ibv_dofork_range(void *start, size_t length)
{
    return ibv_dontfork_range(start, length);
}
