/* Address handles. */
#pragma once

#include "device/objects/pd.h"

struct ah {
    struct object object;
    struct pd *domain;
    struct route route;
};

int ah_create(struct pd *pd, const struct path *path, struct ah **created);
int ah_destroy(struct ah *ah);
/* EFA's number for the handle. All handles for one address have the same. */
uint16_t ah_number(const struct ah *ah);
