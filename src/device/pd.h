/* Protection domains, and the address handles in them. */
#pragma once

#include "device/context.h"

struct pd {
    struct object object;
};

struct ah {
    struct object object;
    const void *domain;
    struct route route;
};

/* object_destroy() undoes either. */
int pd_create(struct context *context, struct pd **created);
int ah_create(struct pd *pd, const struct path *path, struct ah **created);
