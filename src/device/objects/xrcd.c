#include "device/objects/xrcd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/system.h"
#include "device/registry.h"

static int hold_file(struct xrcd *xrcd, int fd)
{
    DEFER_CANCELLATION;
    const uint64_t odd = 0x9e3779b97f4a7c15;
    struct stat file;
    char path[40];

    if (fstat(fd, &file))
        return -errno;
    xrcd->name =
        ((file.st_dev * odd + xrcd->object.context->device->index) * odd + file.st_ino) * odd | 1;
    /* Closing a copy of `fd` would drop the program's locks on the file. */
    (void)snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
    xrcd->file = open(path, O_PATH | O_CLOEXEC);
    return xrcd->file < 0 ? -errno : 0;
}

static void free_xrcd(struct xrcd *xrcd)
{
    close_if_open(xrcd->file);
    free(xrcd);
}

static struct xrcd *find(struct context *context, uint64_t name)
{
    if (name && context->objects.counts[OBJECT_XRCD])
        for_each_object (object, &context->objects)
            if (object->kind == OBJECT_XRCD && ((struct xrcd *)object)->name == name)
                return (struct xrcd *)object;
    return nullptr;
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
    struct xrcd *fresh = *opened = object_create(context, OBJECT_XRCD, sizeof(*fresh), nullptr);

    if (!fresh)
        return -ENOMEM;
    fresh->file = -1;

    int error = fd == -1 ? 0 : hold_file(fresh, fd);
    if (!error)
        error = context_start(context);
    if (!error)
        error = join(opened, flags);
    if (error || *opened != fresh)
        free_xrcd(fresh);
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
        free_xrcd(xrcd);
    return error;
}
