#include "device/xrcd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "device/registry.h"

static int name_file(const struct context *context, int fd, uint64_t *name)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    struct stat file;

    if (fstat(fd, &file))
        return -errno;
    *name = ((file.st_dev * odd + context->device->index) * odd + file.st_ino) * odd | 1;
    return 0;
}

static struct xrcd *find(struct context *context, uint64_t name)
{
    if (name && context->objects.counts[OBJECT_XRCD])
        for_each_object (object, &context->objects)
            if (object->kind == OBJECT_XRCD && ((struct xrcd *)object)->name == name)
                return (struct xrcd *)object;
    return NULL;
}

/* Replaces `*xrcd` if the context has the domain already. */
static int join(struct xrcd **xrcd, int flags)
{
    struct context *context = (*xrcd)->object.context;
    HOLD_LANE(&context->lane);
    struct link *link = context->lane.transport.link;
    uint64_t name = (*xrcd)->name;
    struct xrcd *ours = find(context, name);
    bool exists = ours || (name && local_link_name_is_held(link, name));

    if (exists ? flags & O_EXCL : !(flags & O_CREAT))
        return exists || !name ? -EINVAL : -EAGAIN;
    if (ours) {
        *xrcd = ours;
    } else {
        int error = object_add(&(*xrcd)->object);

        if (!error && name && (error = local_link_hold_name(link, name, true)))
            object_remove(&(*xrcd)->object);
        if (error)
            return error;
    }
    (*xrcd)->openings++;
    return 0;
}

int xrcd_open(struct context *context, int fd, int flags, struct xrcd **opened)
{
    struct xrcd *fresh = *opened = object_create(context, OBJECT_XRCD, sizeof(*fresh), NULL);

    if (!fresh)
        return -ENOMEM;

    int error = fd == -1 ? 0 : name_file(context, fd, &fresh->name);
    if (!error)
        error = context_start(context);
    if (!error)
        error = join(opened, flags);
    if (error || *opened != fresh)
        free(fresh);
    return error;
}

int xrcd_close(struct xrcd *xrcd)
{
    struct lane *lane = &xrcd->object.context->lane;

    lane_lock(lane);
    bool last = xrcd->openings == 1;
    int error = last ? object_remove(&xrcd->object) : 0;
    xrcd->openings -= !error;
    if (last && !error && xrcd->name && lane->transport.link)
        local_link_hold_name(lane->transport.link, xrcd->name, false);
    lane_unlock(lane);
    if (last && !error)
        free(xrcd);
    return error;
}
