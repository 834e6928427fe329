/* Who listens to which multicast topics. The fabric's `numbers` file has a word of topics for each
 * block, and in place of block 0's a stamp that changes after any of them has. Senders map the
 * stamp, and read the rest again only when it is new. */
#include <errno.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/system.h"
#include "link/local/peer.h"

#define WORDS_PER_READ 512

int topics_listen(struct link *link, uint64_t topics)
{
    DEFER_CANCELLATION;
    struct local_link *local = local_of(link);

    if (topics == local->topics.ours)
        return 0;

    int error = directory_set_topics(&local->directory, local->directory.first_block, topics);
    if (!error)
        local->topics.ours = topics;
    return error;
}

static COLD bool map_stamp(struct local_link *local)
{
    DEFER_CANCELLATION;
    struct topics *topics = &local->topics;
    struct directory *directory = &local->directory;

    /* Writing first gives the stamp its page. */
    if (!topics->listeners)
        topics->listeners = pages_alloc(DIRECTORY_BLOCKS * sizeof(*topics->listeners));
    if (topics->listeners && !directory_set_topics(directory, directory->first_block, topics->ours))
        topics->stamp = pages_share(directory->numbers, sizeof(*topics->stamp));
    return topics->stamp;
}

static COLD void read_listeners(struct local_link *local)
{
    DEFER_CANCELLATION;
    struct topics *topics = &local->topics;
    uint64_t words[WORDS_PER_READ];

    topics->count = 0;
    for (uint32_t first = 0; first < DIRECTORY_BLOCKS; first += WORDS_PER_READ) {
        ssize_t size =
            pread(local->directory.numbers, words, sizeof(words), first * sizeof(*words));

        for (ssize_t i = !first; i < size / (ssize_t)sizeof(*words); i++)
            if (words[i])
                topics->listeners[topics->count++] =
                    (struct listener){words[i], (first + (uint32_t)i) * BLOCK_NUMBERS};
    }
}

static uint32_t first_after(const struct topics *topics, uint32_t number)
{
    uint32_t low = 0;

    for (uint32_t high = topics->count; low < high;) {
        uint32_t middle = (low + high) / 2;

        if (topics->listeners[middle].number > number)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

uint32_t topics_next_listener(struct link *link, uint32_t topic, uint32_t after)
{
    struct local_link *local = local_of(link);
    struct topics *topics = &local->topics;

    if (unlikely(!topics->stamp) && !map_stamp(local))
        return 0;

    /* The kernel orders the reads and writes of the file. */
    uint64_t stamp = atomic_load_explicit(topics->stamp, memory_order_relaxed);
    if (unlikely(stamp != topics->stamp_seen)) {
        topics->stamp_seen = stamp;
        read_listeners(local);
    }
    for (uint32_t i = first_after(topics, after); i < topics->count; i++) {
        struct listener *listener = &topics->listeners[i];

        if (!(listener->topics >> topic & 1))
            continue;
        if (local_route(local, listener->number) || peer_find(local, listener->number))
            return listener->number;
        /* It died without a word. */
        if (errno == ECONNREFUSED || errno == ENOENT)
            listener->topics = 0;
    }
    return 0;
}

int topics_restore(struct local_link *local)
{
    struct topics *topics = &local->topics;

    pages_free((void *)topics->stamp, sizeof(*topics->stamp));
    topics->stamp = nullptr;
    return topics->ours
               ? directory_set_topics(&local->directory, local->directory.first_block, topics->ours)
               : 0;
}

void topics_close(struct topics *topics, bool inherited)
{
    if (!inherited)
        pages_free((void *)topics->stamp, sizeof(*topics->stamp));
    pages_free(topics->listeners, DIRECTORY_BLOCKS * sizeof(*topics->listeners));
}
