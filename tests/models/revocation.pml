/* Once a revocation has returned, no placed write reaches the region; and none ever reaches another
 * region by a grant that was read half changed. The names are those of link/local/grants.c.
 *
 * The initiator places two writes in region 1. The target may give the grant's slot to region 2,
 * and then revokes region 1.
 *
 * FLAW_NO_INITIATOR_FENCE: place() has no fence.
 * FLAW_NO_TARGET_FENCE: revoke_from() has none.
 * FLAW_RELAXED_END: place() ends with a relaxed store, as would do on x86.
 * FLAW_NO_VERSION_FENCE: write_grant() has no fence, as would do there too.
 * FLAW_IGNORES_DISPLACED: the target waits only if it found the grant. */

#define INITIATOR 0
#define TARGET 1
#define THREADS 2

#define VERSION 0
#define KEY 1
#define ADDRESS 2
#define PLACING 3
#define REGION(address) (3 + address)
#define WORDS 6
#define BUFFERED 5

bool revoked;

inline on_visible(stored)
{
    assert(!(revoked && stored == REGION(1)))
}

#include "memory.inc"

active proctype initiator()
{
    byte me = INITIATOR, busy, version, key, address;

    for (busy : 1 .. 3) {
        store(PLACING, busy);
#ifndef FLAW_NO_INITIATOR_FENCE
        full_fence();
#endif
        version = memory[VERSION];
        key = memory[KEY];
        address = memory[ADDRESS];
        if
        :: version % 2 == 0 && version == memory[VERSION] && key == 1 ->
            assert(address == 1);
            store(REGION(address), busy)
        :: else
        fi;
        busy++;
#ifdef FLAW_RELAXED_END
        store(PLACING, busy)
#else
        store_release(PLACING, busy)
#endif
    }
}

inline write_grant(region)
{
    load(version, VERSION);
    store(VERSION, version + 1);
#ifndef FLAW_NO_VERSION_FENCE
    release_fence();
#endif
    store(KEY, region);
    store(ADDRESS, region);
    store_release(VERSION, version + 2)
}

active proctype target()
{
    byte me = TARGET, version, key, placing;

    write_grant(1);
    if
    :: write_grant(2)
    :: skip
    fi;

    load(key, KEY);
    if
    :: key == 1 -> write_grant(0)
    :: else
    fi;
#ifndef FLAW_NO_TARGET_FENCE
    full_fence();
#endif
    placing = memory[PLACING];
#ifdef FLAW_IGNORES_DISPLACED
    placing = (key == 1 -> placing : 0);
#endif
    placing % 2 == 0 || memory[PLACING] != placing;
    revoked = true
}
