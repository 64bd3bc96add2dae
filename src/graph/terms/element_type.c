#include "graph/terms/element_type.h"

#include "core/error.h"
#include "core/integers.h"
#include "ir/host_scalars.h"
#include "ir/program.h"

#include <math.h>

typedef double real;
#include "ir/conversions.h"

static const type_facts types[] = {
    [anydnn_f32] = {"f32", 32, dnnl_f32, true},
    [anydnn_u8] = {"u8", 8, dnnl_u8},
    [anydnn_s8] = {"s8", 8, dnnl_s8, true},
    [anydnn_u16] = {"u16", 16, dnnl_s32},
    [anydnn_s16] = {"s16", 16, dnnl_s32, true},
    [anydnn_s32] = {"s32", 32, dnnl_s32, true},
    [anydnn_s64] = {"s64", 64, dnnl_s64, true},
    [anydnn_bool] = {"bool", 8, dnnl_u8},
    [anydnn_f16] = {"f16", 16, dnnl_f16, true},
    [anydnn_f64] = {"f64", 64, dnnl_f64, true},
    [anydnn_u32] = {"u32", 32, dnnl_s64},
    [anydnn_bf16] = {"bf16", 16, dnnl_bf16, true},
    [anydnn_f8_e4m3] = {"f8_e4m3", 8, dnnl_f8_e4m3, true},
    [anydnn_f8_e5m2] = {"f8_e5m2", 8, dnnl_f8_e5m2, true},
    [anydnn_u4] = {"u4", 4, dnnl_u8},
    [anydnn_s4] = {"s4", 4, dnnl_s8, true},
};

const type_facts *facts_of(element_type type)
{
    return (unsigned)type < COUNT(types) && types[type].name ? &types[type] : NULL;
}

dtype stored_type(element_type type)
{
    return types[type].stored;
}

bool type_is_whole(element_type type)
{
    return dtype_is_integer(types[type].stored);
}

bool type_is_packed(element_type type)
{
    return types[type].bits != dtype_bits(types[type].stored);
}

int64_t bytes_of(element_type type, int64_t count)
{
    return ceil_div(count * types[type].bits, 8);
}

double stored_value(element_type type, const void *elements, int64_t index)
{
    switch (stored_type(type)) {
#define X(name)       \
    case dnnl_##name: \
        return (double)decode_##name(((const stored_##name *)elements)[index]);
        IR_TYPES(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

double lowest_of(element_type type)
{
    return facts_of(type)->is_signed ? -ldexp(1, facts_of(type)->bits - 1) : 0;
}

double highest_of(element_type type)
{
    return ldexp(1, facts_of(type)->bits - facts_of(type)->is_signed) - 1;
}
