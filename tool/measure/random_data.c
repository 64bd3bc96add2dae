#include "measure/random_data.h"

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

static void store(void *data, size_t i, dnnl_data_type_t type, long double exact)
{
    const float value = (float)exact;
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
        ((int32_t *)data)[i] = (int32_t)fmaxl(INT32_MIN, fminl(exact, INT32_MAX));
        break;
    case dnnl_s64:
        ((int64_t *)data)[i] = (int64_t)exact;
        break;
    case dnnl_e8m0:
        ((uint8_t *)data)[i] = narrow_float(value, 8, 0);
        break;
    default:
        ((uint8_t *)data)[i] = (uint8_t)(int32_t)fmaxf(-128, fminf(value, 255));
    }
}

static void draw_values(char *data, size_t bytes, const operand *o, int seed)
{
    const float range = o->amplitude ? o->amplitude : is_integer(o->type) ? 127 : 1;
    const bool has_nibbles = o->type == dnnl_s4 || o->type == dnnl_u4;
    const long double constant =
        has_nibbles ? 0x11 * ((int)fmodl(o->constant, 16) & 0xf) : o->constant;
    unsigned short state[3] = {0x330e, seed, 0xabcd};
    const size_t element = dnnl_data_type_size(o->type), period = PERIOD * element;
    for (size_t i = 0; i < PERIOD && i < bytes / element; i++)
        store(data, i, o->type,
              o->is_constant ? constant : range * (float)(2 * erand48(state) - 1));
    for (size_t done = period; done < bytes; done += period)
        memcpy(data + done, data, bytes - done < period ? bytes - done : period);
}

/* The rows share the entries evenly, and each row spreads its own over the columns. CSR has the
 * columns and then where each row starts, and COO the rows and then the columns. */
static void place_entries(int32_t *list, int buffer, const operand *o,
                          const_dnnl_memory_desc_t layout)
{
    const int64_t rows = o->shape.dims[0], columns = o->shape.dims[1],
                  entries = layout_entries(layout);
    const bool is_csr = layout_encoding(layout) == dnnl_csr;
    if (is_csr && buffer == 2)
        list[0] = 0;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t first = entries * row / rows, count = entries * (row + 1) / rows - first;
        if (is_csr && buffer == 2)
            list[row + 1] = (int32_t)(first + count);
        else
            for (int64_t i = 0; i < count; i++)
                list[first + i] = (int32_t)(!is_csr && buffer == 1
                                                ? row
                                                : i * columns / count + row % (columns / count));
    }
}

bool fill_memory(dnnl_memory_t memory, const operand *o, const_dnnl_memory_desc_t layout, int seed)
{
    for (int buffer = 0; buffer < (layout_is_sparse(layout) ? SPARSE_BUFFERS : 1); buffer++) {
        const size_t bytes = dnnl_memory_desc_get_size_v2(layout, buffer);
        void *data;
        if (!bytes)
            continue;
        if (!succeeded(dnnl_memory_map_data_v2(memory, &data, buffer)))
            return false;
        if (buffer)
            place_entries(data, buffer, o, layout);
        else if (o->layout)
            draw_values(data, bytes, o, seed);
        else /* A workspace may hold indices, and 0 is always one. */
            memset(data, 0, bytes);
        if (!succeeded(dnnl_memory_unmap_data_v2(memory, data, buffer)))
            return false;
    }
    return true;
}

bool host_scalar_create(const operand *o, dnnl_memory_t *out)
{
    void *value = allocated(malloc(sizeof(int64_t)));
    store(value, 0, o->type, o->is_constant ? o->constant : 1);
    const bool ok = succeeded(dnnl_memory_create_host_scalar(out, o->layout, value));
    free(value);
    return ok;
}
