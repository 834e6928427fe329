/* The one context and PD of each device, which all of the process's identifiers share. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "abi/rdmacm/views.h"

/* Each is set once, without a lock that fork() could copy: a thread that comes second gives up
 * what it has made. */
static struct shared_device *_Atomic shared_devices[MAX_DEVICES];

static void close_device(struct shared_device *shared)
{
    if (shared->pd)
        ibv_dealloc_pd(shared->pd);
    if (shared->verbs)
        ibv_close_device(shared->verbs);
    free(shared);
}

static int open_device(uint32_t index, struct shared_device *shared)
{
    int count = 0;
    struct ibv_device **list = ibv_get_device_list(&count);
    struct ibv_device_attr attributes;

    if (!list)
        return -errno;
    errno = ENODEV;
    if (index < (uint32_t)count)
        shared->verbs = ibv_open_device(list[index]);
    if (shared->verbs)
        shared->pd = ibv_alloc_pd(shared->verbs);

    int error = shared->pd ? ibv_query_device(shared->verbs, &attributes) : errno;
    if (shared->pd && !error)
        shared->most_fetches = attributes.max_qp_rd_atom;
    ibv_free_device_list(list);
    return -error;
}

int shared_device_open(const struct device *device, struct shared_device **shared)
{
    *shared = shared_devices[device->index];
    if (*shared)
        return 0;

    struct shared_device *fresh = calloc(1, sizeof(*fresh));
    int error = fresh ? open_device(device->index, fresh) : -ENOMEM;
    if (!error && atomic_compare_exchange_strong(&shared_devices[device->index], shared, fresh))
        *shared = fresh;
    else if (fresh)
        close_device(fresh);
    return error;
}

struct ibv_xrcd *shared_device_xrcd(struct shared_device *shared)
{
    struct ibv_xrcd_init_attr attributes = {.comp_mask =
                                                IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
                                            .fd = -1,
                                            .oflags = O_CREAT};
    struct ibv_xrcd *known = shared->xrcd;
    struct ibv_xrcd *fresh = known ? nullptr : ibv_open_xrcd(shared->verbs, &attributes);

    if (fresh && !atomic_compare_exchange_strong(&shared->xrcd, &known, fresh))
        ibv_close_xrcd(fresh);
    return shared->xrcd;
}

struct ibv_context **rdma_get_devices(int *num_devices)
{
    const struct device *devices;
    int count = devices_list(&devices);
    struct ibv_context **list =
        count > 0 ? calloc(count + 1, sizeof(struct ibv_context *)) : nullptr;
    int error = count > 0 ? -ENOMEM : -ENODEV;

    for (int i = 0; list && i < count; i++) {
        struct shared_device *shared;

        error = shared_device_open(&devices[i], &shared);
        if (error)
            break;
        list[i] = shared->verbs;
    }
    /* libfabric reads the count even after a failure. */
    if (num_devices)
        *num_devices = error ? 0 : count;
    if (!error)
        return list;
    free(list);
    return as_null(error);
}

void rdma_free_devices(struct ibv_context **list)
{
    free(list);
}
