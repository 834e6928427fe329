#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/compiler.h"
#include "base/log.h"

const char *setting(const char *name, const char *otherwise)
{
    const char *value = secure_getenv(name);

    return value && *value ? value : otherwise;
}

bool setting_copy_path(const char *name, char path[PATH_MAX])
{
    if (snprintf(path, PATH_MAX, "%s", setting(name, "")) < PATH_MAX)
        return true;
    log_line("%s is longer than a path can be", name);
    return false;
}

bool setting_is_on(const char *name)
{
    static const char *const denials[] = {"0", "off", "no", "false"};
    const char *value = setting(name, denials[0]);

    for (size_t i = 0; i < ARRAY_SIZE(denials); i++)
        if (!strcasecmp(value, denials[i]))
            return false;
    return true;
}
