/* A lane's arena is a file that can only grow, and holds its device memory and buffers. A peer that
 * is granted a region in it gets the file, and maps the region. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/system.h"
#include "link/local/hello.h"
#include "link/local/peer.h"

COLD void peer_arena_offer(struct local_link *local, struct peer *peer)
{
    DEFER_CANCELLATION;
    /* If both sides called, each listens only on the socket of its own call. */
    int socket = peer->spare_socket >= 0 ? peer->spare_socket : peer->socket;

    peer->arena.offered =
        peer == local->self || !hello_send_file(socket, BRINGS_ARENA, *local->arena);
}

void peer_arena_take(struct peer *peer, int fd)
{
    if (peer->arena.fd < 0)
        peer->arena.fd = fd;
    else
        close_if_open(fd);
}

static void unmap(struct arena_window *window)
{
    pages_free(window->pages, window->size);
    *window = (struct arena_window){};
}

COLD void peer_arena_map(struct peer *peer, struct arena_window *window,
                         const struct link_grant *grant)
{
    uint64_t lead = grant->arena_offset % (uint64_t)getpagesize();
    int seals = fcntl(peer->arena.fd, F_GET_SEALS);
    struct stat file;

    unmap(window);
    window->offset = grant->arena_offset;
    window->length = grant->length;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(peer->arena.fd, &file) ||
        !range_contains(0, file.st_size, grant->arena_offset, grant->length))
        return;
    window->size = lead + grant->length;
    window->pages = pages_share_at(peer->arena.fd, grant->arena_offset - lead, window->size);
    window->start = window->pages ? window->pages + lead : nullptr;
}

void peer_arena_release(struct peer *peer, bool inherited)
{
    if (peer->arena.fd < 0)
        return;
    for (size_t i = 0; i < RING_GRANTS && !inherited; i++)
        unmap(&peer->arena.windows[i]);
    close_if_open(peer->arena.fd);
}
