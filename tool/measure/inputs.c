#include "measure/inputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A tensor repeats this many random values. It is prime, so rows do not repeat with it. */
enum { PERIOD = 65521 };

/* Truncates to a narrow float format, and flushes its subnormals. */
static uint16_t narrow_float(float value, int exponent_bits, int mantissa_bits)
{
    int exponent;
    const float fraction = frexpf(fabsf(value), &exponent);
    exponent += (1 << (exponent_bits - 1)) - 2;
    if (value == 0 || exponent <= 0)
        return 0;
    const int mantissa = (int)ldexpf(2 * fraction - 1, mantissa_bits);
    return ((value < 0) << exponent_bits | exponent) << mantissa_bits | mantissa;
}

static void store(void *data, size_t i, dnnl_data_type_t type, float value)
{
    switch (type) {
    case dnnl_f64:
        ((double *)data)[i] = value;
        break;
    case dnnl_f32:
        ((float *)data)[i] = value;
        break;
    case dnnl_f16:
        ((uint16_t *)data)[i] = narrow_float(value, 5, 10);
        break;
    case dnnl_bf16:
        ((uint16_t *)data)[i] = narrow_float(value, 8, 7);
        break;
    case dnnl_f8_e4m3:
        ((uint8_t *)data)[i] = narrow_float(value, 4, 3);
        break;
    case dnnl_f8_e5m2:
        ((uint8_t *)data)[i] = narrow_float(value, 5, 2);
        break;
    case dnnl_s32:
        ((int32_t *)data)[i] = (int32_t)value;
        break;
    case dnnl_e8m0:
        ((uint8_t *)data)[i] = narrow_float(value, 8, 0);
        break;
    default:
        ((uint8_t *)data)[i] = (uint8_t)(int32_t)value;
    }
}

static bool fill(dnnl_memory_t memory, const operand *o, size_t bytes, int seed)
{
    const float range = o->amplitude ? o->amplitude : is_integer(o->type) ? 127 : 1;
    char *data;
    if (!succeeded(dnnl_memory_map_data(memory, (void **)&data)))
        return false;
    /* A workspace may hold indices, and 0 is always one. */
    if (!o->layout) {
        memset(data, 0, bytes);
        return succeeded(dnnl_memory_unmap_data(memory, data));
    }
    unsigned short state[3] = {0x330e, seed, 0xabcd};
    const size_t element = dnnl_data_type_size(o->type), period = PERIOD * element;
    for (size_t i = 0; i < PERIOD && i < bytes / element; i++)
        store(data, i, o->type,
              o->constant ? o->constant : range * (float)(2 * erand48(state) - 1));
    for (size_t done = period; done < bytes; done += period)
        memcpy(data + done, data, bytes - done < period ? bytes - done : period);
    return succeeded(dnnl_memory_unmap_data(memory, data));
}

bool input_create(const operand *o, const_dnnl_memory_desc_t layout, dnnl_engine_t engine, int seed,
                  dnnl_memory_t *out)
{
    const size_t bytes = dnnl_memory_desc_get_size(layout);
    // NOLINTNEXTLINE(*-int-to-ptr)
    return succeeded(dnnl_memory_create(out, layout, engine, DNNL_MEMORY_ALLOCATE)) &&
           (!bytes || fill(*out, o, bytes, seed));
}

static bool is_shared(int set, int argument)
{
    return set > 0 && (argument == DNNL_ARG_DST || argument == DNNL_ARG_DIFF_SRC ||
                       argument == DNNL_ARG_DIFF_WEIGHTS);
}

static bool fits(const inputs *in, const measurement *t)
{
    if (in->problem != t->problem)
        return false;
    for (int i = 0; i < in->count; i++) {
        const_dnnl_memory_desc_t held;
        if (dnnl_memory_get_memory_desc(in->set[0][i].memory, &held) != dnnl_success ||
            !dnnl_memory_desc_equal(held, measurement_layout(t, &t->problem->operands[i])))
            return false;
    }
    return true;
}

bool inputs_prepare(inputs *in, const measurement *t, dnnl_engine_t engine)
{
    if (fits(in, t))
        return true;
    inputs_free(in);
    in->count = t->problem->operand_count;
    for (int i = 0; i < in->count; i++) {
        const operand *o = &t->problem->operands[i];
        const_dnnl_memory_desc_t layout = measurement_layout(t, o);
        for (int set = 0; set < INPUT_SETS; set++) {
            dnnl_exec_arg_t *given = &in->set[set][i];
            given->arg = o->argument;
            if (is_shared(set, o->argument))
                given->memory = in->set[0][i].memory;
            else if (!input_create(o, layout, engine, i * INPUT_SETS + set, &given->memory))
                return false;
        }
    }
    in->problem = t->problem;
    return true;
}

void inputs_free(inputs *in)
{
    for (int set = 0; set < INPUT_SETS; set++)
        for (int i = 0; i < in->count; i++)
            if (in->set[set][i].memory && !is_shared(set, in->set[set][i].arg))
                dnnl_memory_destroy(in->set[set][i].memory);
    *in = (inputs){0};
}
