#include "device/pd.h"

#include <errno.h>

int pd_create(struct context *context, struct pd **created)
{
    *created = object_create(context, OBJECT_PD, sizeof(**created), NULL);
    return *created ? object_publish(&(*created)->object) : -ENOMEM;
}

int ah_create(struct pd *pd, const struct path *path, struct ah **created)
{
    struct context *context = pd->object.context;
    struct route route;
    int error = port_route(&context->port, path, &route);

    if (error)
        return error;

    struct ah *ah = *created = object_create(context, OBJECT_AH, sizeof(*ah), NULL);
    if (!ah)
        return -ENOMEM;
    ah->object.needs[0] = &pd->object;
    ah->domain = pd;
    ah->route = route;
    return object_publish(&ah->object);
}
