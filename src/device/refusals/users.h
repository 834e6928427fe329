/* What keeps an object from being destroyed. */
#pragma once

#include "device/objects/object.h"

/* Names what still uses the object, and returns -EBUSY. Needs the lane's lock. */
int refuse_busy(const struct object *object, const char *action);
