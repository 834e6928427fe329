/* How long a tree is trusted, and when it is deleted.
 *
 * A tree's `stamp` file says when it was last written out whole. Each process that may read the
 * tree holds a shared lock on that file. */
#pragma once

/* These take the fabric directory, and the tree's name in it. */

/* Whether the tree can be used as it is. It is then safe from deletion for most of a day. */
bool lease_is_fresh(int fabric, const char *tree);
/* Before writing the tree: waits for a deletion that has begun, and keeps off others until the
 * result is closed. That may be negative. */
int lease_guard(int fabric, const char *tree);
/* After writing it. Returns 0 or a negative errno. */
int lease_renew(int fabric, const char *tree);
/* Deletes every tree that is old, and neither held nor pinned. */
void lease_delete_expired(int fabric);

/* These take the tree's path. */

/* Keeps the tree until this process execs or ends, and uses no descriptor for that. Keeps errno. */
void lease_hold(const char *root);
/* Keeps it for good, for a reader that cannot hold it. Returns 0 or a negative errno. */
int lease_pin(const char *root);
