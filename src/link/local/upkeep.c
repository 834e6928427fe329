#include "link/local/upkeep.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/log.h"
#include "link/local/peer.h"

int upkeep_start(struct local_link *local)
{
    const struct itimerspec every_second = {{.tv_sec = 1}, {.tv_sec = 1}};
    struct upkeep *upkeep = &local->upkeep;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = upkeep};

    upkeep->traffic_inode = traffic_inode(local->directory.fd, upkeep->device_index);
    upkeep->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (upkeep->timer < 0 || timerfd_settime(upkeep->timer, 0, &every_second, nullptr) ||
        epoll_ctl(local->sockets, EPOLL_CTL_ADD, upkeep->timer, &event))
        return -errno;
    return 0;
}

static void restore_counters(struct local_link *local)
{
    struct upkeep *upkeep = &local->upkeep;
    uint64_t inode = traffic_inode(local->directory.fd, upkeep->device_index);

    if ((inode ? inode != upkeep->traffic_inode : errno == ENOENT) &&
        !traffic_move(local->traffic, local->fabric, upkeep->device_index))
        upkeep->traffic_inode = traffic_inode(local->directory.fd, upkeep->device_index);
}

/* Each step is harmless to repeat, for when a later one fails. */
static int restore(struct local_link *local)
{
    struct directory *directory = &local->directory;
    int error = directory_rejoin(directory, local->fabric);

    if (!error && directory_lacks_socket(directory)) {
        epoll_ctl(local->sockets, EPOLL_CTL_DEL, directory->listener, nullptr);
        error = directory_listen_anew(directory);
    }
    if (!error && directory->listening)
        error = peers_watch_listener(local);
    if (!error)
        error = topics_restore(local);
    return error ? error : directory->contested ? -EADDRINUSE : 0;
}

int upkeep_mend(struct local_link *local)
{
    struct upkeep *upkeep = &local->upkeep;
    int error = upkeep->unfinished || !directory_is_intact(&local->directory) ? restore(local) : 0;

    upkeep->unfinished = error;
    return error;
}

void upkeep_tick(struct local_link *local)
{
    struct upkeep *upkeep = &local->upkeep;
    /* One failure may only be a race with whoever is deleting it, or joining it. */
    bool failed_before = upkeep->unfinished;

    (void)!read(upkeep->timer, &(uint64_t){}, sizeof(uint64_t));
    peers_keep_spare(local);

    int error = upkeep_mend(local);
    if (error && failed_before && !upkeep->reported)
        log_line("new peers cannot find this process, since its entries in the fabric directory "
                 "were deleted and cannot be restored: %s",
                 error == -EADDRINUSE ? "another process has taken its QP numbers"
                                      : strerror(-error));
    upkeep->reported = error && failed_before;
    if (error && error != -EADDRINUSE)
        return;
    restore_counters(local);
    if (upkeep->also)
        upkeep->also(upkeep->owner);
}
