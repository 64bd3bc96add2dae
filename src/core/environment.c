#include "core/environment.h"

#include <stdio.h>
#include <stdlib.h>

static const char *variable(const char *prefix, const char *name)
{
    char full_name[64];
    snprintf(full_name, sizeof full_name, "%s_%s", prefix, name);
    const char *value = getenv(full_name);
    return value && *value ? value : NULL;
}

const char *onednn_setting(const char *name)
{
    const char *value = variable("ONEDNN", name);
    return value ? value : variable("DNNL", name);
}
