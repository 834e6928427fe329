/* Tables of names, by the value that each stands for. */
#pragma once

#include "base/compiler.h"

static inline const char *name_among(const char *const *names, size_t count, size_t value,
                                     const char *otherwise)
{
    return value < count && names[value] ? names[value] : otherwise;
}

/* `names` is an array, which may have gaps. Any value will do. */
#define NAME_IN(names, value, otherwise) name_among(names, ARRAY_SIZE(names), value, otherwise)
