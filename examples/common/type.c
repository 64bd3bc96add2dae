#include "common/type.h"

#include "common/failure.h"

#include <strings.h>

static const struct {
    const char *name;
    dnnl_data_type_t type;
} types[] = {{"f32", dnnl_f32}, {"f16", dnnl_f16}, {"bf16", dnnl_bf16}};

const char *type_name(dnnl_data_type_t type)
{
    for (int i = 0; i < COUNT(types); i++)
        if (types[i].type == type)
            return types[i].name;
    return "unknown";
}

bool parse_type(const char *text, dnnl_data_type_t *type)
{
    for (int i = 0; i < COUNT(types); i++)
        if (strcasecmp(text, types[i].name) == 0) {
            *type = types[i].type;
            return true;
        }
    return FAIL("--type is \"%s\", not f32, f16 or bf16", text);
}
