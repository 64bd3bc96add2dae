#include "support/call_memory.h"

#include "support/elements.h"

#include <math.h>

static const double f4_values[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

static int f4_code(double value)
{
    int best = 0;
    for (int code = 1; code < LENGTH(f4_values); code++) {
        const double middle = (f4_values[code - 1] + f4_values[code]) / 2;
        if (fabs(value) > middle || (fabs(value) == middle && code % 2 == 0))
            best = code;
    }
    return best;
}

double array_round(dnnl_data_type_t type, double value)
{
    if (type == dnnl_f4_e2m1)
        return copysign(f4_values[f4_code(value)], value);
    if (type == dnnl_s4 || type == dnnl_u4)
        return type == dnnl_s4 ? fmin(fmax(rint(value), -8), 7) : fmin(fmax(rint(value), 0), 15);
    return type == dnnl_f64 ? value : element_round(type, value);
}

static bool is_nibble(dnnl_data_type_t type)
{
    return type == dnnl_s4 || type == dnnl_u4 || type == dnnl_f4_e2m1;
}

static void store(dnnl_data_type_t type, void *buffer, int64_t at, double value)
{
    uint8_t *bytes = buffer;
    if (is_nibble(type)) {
        const int code = type == dnnl_f4_e2m1 ? f4_code(value) + 8 * (value < 0) : (int)value & 15;
        bytes[at / 2] = (bytes[at / 2] & 0xf0 >> at % 2 * 4) | code << at % 2 * 4;
    } else if (type == dnnl_e8m0) {
        bytes[at] = value > 0 ? 127 + ilogb(value) : 0;
    } else if (type == dnnl_f64) {
        ((double *)buffer)[at] = value;
    } else if (type == dnnl_s64) {
        ((int64_t *)buffer)[at] = (int64_t)value;
    } else {
        element_store(type, bytes + at * element_size(type), value);
    }
}

static double load(dnnl_data_type_t type, const void *buffer, int64_t at)
{
    const uint8_t *bytes = buffer;
    if (is_nibble(type)) {
        const int code = bytes[at / 2] >> at % 2 * 4 & 15;
        if (type == dnnl_f4_e2m1)
            return code & 8 ? -f4_values[code & 7] : f4_values[code];
        return type == dnnl_s4 && code > 7 ? code - 16 : code;
    }
    if (type == dnnl_e8m0)
        return ldexp(1, bytes[at] - 127);
    return type == dnnl_f64 ? ((const double *)buffer)[at]
                            : element_load(type, bytes + at * element_size(type));
}

/* A transposed array has its last two axes exchanged in memory. */
static int64_t place_of(const array *a, int64_t flat)
{
    if (!a->is_transposed)
        return flat;
    const int64_t rows = a->dims[a->rank - 2], columns = a->dims[a->rank - 1];
    const int64_t within = flat % (rows * columns);
    return flat - within + within % columns * rows + within / columns;
}

static int64_t count_entries(const array *a)
{
    int64_t count = 0;
    for (int64_t i = 0; i < array_elements(a); i++)
        count += a->values[i] != 0;
    return count;
}

dnnl_status_t array_describe(const array *a, const library *lib, bool has_dynamic_shape,
                             dnnl_memory_desc_t *out)
{
    static const dnnl_format_tag_t tags[][2] = {
        {dnnl_a}, {dnnl_ab, dnnl_ba}, {dnnl_abc, dnnl_acb}, {dnnl_abcd, dnnl_abdc}};
    if (!a)
        return lib->memory_desc_create_with_tag(out, 0, NULL, dnnl_f32, dnnl_format_tag_undef);
    if (a->on_host)
        return lib->memory_desc_create_host_scalar(out, a->type);
    if (a->encoding == dnnl_csr)
        return lib->memory_desc_create_with_csr_encoding(out, 2, a->dims, a->type, count_entries(a),
                                                         dnnl_s32, dnnl_s32);
    if (a->encoding == dnnl_coo)
        return lib->memory_desc_create_with_coo_encoding(out, 2, a->dims, a->type, count_entries(a),
                                                         dnnl_s32);
    if (a->mode)
        return lib->memory_desc_create_with_tag(out, 1, (dnnl_dims_t){array_elements(a)}, a->type,
                                                dnnl_a);
    dnnl_dims_t dims;
    for (int axis = 0; axis < a->rank; axis++)
        dims[axis] = has_dynamic_shape && a->run_time_axes >> axis & 1 ? DNNL_RUNTIME_DIM_VAL
                                                                       : a->dims[axis];
    return lib->memory_desc_create_with_tag(out, a->rank, dims, a->type,
                                            tags[a->rank - 1][a->is_transposed]);
}

static void write_sparse(const array *a, void *const buffers[3])
{
    const bool is_csr = a->encoding == dnnl_csr;
    int32_t *rows = buffers[is_csr ? 2 : 1], *columns = buffers[is_csr ? 1 : 2];
    int32_t count = 0;
    for (int32_t row = 0; row <= a->dims[0]; row++) {
        if (is_csr)
            rows[row] = count;
        for (int32_t column = 0; row < a->dims[0] && column < a->dims[1]; column++) {
            const double value = a->values[row * a->dims[1] + column];
            if (value == 0)
                continue;
            if (!is_csr)
                rows[count] = row;
            columns[count] = column;
            store(a->type, buffers[0], count++, value);
        }
    }
}

static dnnl_status_t fill(const array *a, const library *lib, dnnl_memory_t memory)
{
    void *buffers[3];
    const int count = a->encoding ? 3 : 1;
    for (int i = 0; i < count; i++)
        PASS(lib->memory_map_data_v2(memory, &buffers[i], i));
    if (a->encoding)
        write_sparse(a, buffers);
    for (int64_t i = 0; !a->encoding && i < array_elements(a); i++)
        store(a->type, buffers[0], place_of(a, i), a->values[i]);
    for (int i = 0; i < count; i++)
        PASS(lib->memory_unmap_data_v2(memory, buffers[i], i));
    return dnnl_success;
}

dnnl_status_t array_upload(const array *a, const device *d, dnnl_memory_t *out)
{
    void *const fresh = DNNL_MEMORY_ALLOCATE; // NOLINT(performance-no-int-to-ptr)
    dnnl_memory_desc_t md;
    PASS(array_describe(a, d->lib, false, &md));
    double scalar = 0;
    if (a->on_host)
        store(a->type, &scalar, 0, a->values[0]);
    const dnnl_status_t status =
        a->on_host ? d->lib->memory_create_host_scalar(out, md, &scalar)
                   : d->lib->memory_create_v2(out, md, d->engine, a->encoding ? 3 : 1,
                                              (void *[]){fresh, fresh, fresh});
    d->lib->memory_desc_destroy(md);
    return status || a->on_host ? status : fill(a, d->lib, *out);
}

dnnl_status_t array_download(array *a, const library *lib, dnnl_memory_t memory)
{
    void *buffer;
    PASS(lib->memory_map_data(memory, &buffer));
    for (int64_t i = 0; i < array_elements(a); i++)
        a->values[i] = load(a->type, buffer, place_of(a, i));
    return lib->memory_unmap_data(memory, buffer);
}
