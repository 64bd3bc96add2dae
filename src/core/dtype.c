#include "core/dtype.h"

#include "core/error.h"

typedef struct {
    const char *name;
    int bits;
    bool is_integer;
} traits;

static traits traits_of(dtype type)
{
    static const traits known[] = {
        [dnnl_data_type_undef] = {"undef", 0},
        [dnnl_f64] = {"f64", 64},
        [dnnl_f32] = {"f32", 32},
        [dnnl_f16] = {"f16", 16},
        [dnnl_bf16] = {"bf16", 16},
        [dnnl_f8_e5m2] = {"f8_e5m2", 8},
        [dnnl_f8_e4m3] = {"f8_e4m3", 8},
        [dnnl_e8m0] = {"e8m0", 8},
        [dnnl_f4_e2m1] = {"f4_e2m1", 4},
        [dnnl_f4_e3m0] = {"f4_e3m0", 4},
        [dnnl_boolean] = {"boolean", 8},
        [dnnl_s64] = {"s64", 64, true},
        [dnnl_s32] = {"s32", 32, true},
        [dnnl_s8] = {"s8", 8, true},
        [dnnl_u8] = {"u8", 8, true},
        [dnnl_s4] = {"s4", 4, true},
        [dnnl_u4] = {"u4", 4, true},
    };
    if ((unsigned)type < COUNT(known))
        return known[type];
    return (traits){type == dnnl_data_type_max ? "data_type_max" : "unknown dt"};
}

int dtype_bits(dtype type)
{
    return traits_of(type).bits;
}

int dtype_size(dtype type)
{
    return (dtype_bits(type) + 7) / 8;
}

bool dtype_is_integer(dtype type)
{
    return traits_of(type).is_integer;
}

const char *dtype_name(dtype type)
{
    return traits_of(type).name;
}
