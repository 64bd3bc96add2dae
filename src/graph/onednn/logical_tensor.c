#include "graph/onednn/logical_tensor.h"

#include "core/integers.h"

#include <string.h>

/* Offsets, and sizes in bits, then stay well within 64 bits. */
static const int64_t LONGEST_SPAN = INT64_C(1) << 52;

status logical_check(const logical_tensor *t)
{
    return t->ndims > MAX_AXES ? invalid("logical tensor %zu has %d axes, and the limit is %d",
                                         t->id, t->ndims, MAX_AXES)
                               : dnnl_success;
}

static bool are_known(const int64_t *values, int count)
{
    for (int i = 0; i < count; i++)
        if (values[i] < 0)
            return false;
    return count >= 0;
}

bool logical_has_shape(const logical_tensor *t)
{
    return are_known(t->dims, t->ndims);
}

bool logical_has_strides(const logical_tensor *t)
{
    return logical_has_shape(t) && t->layout_type == dnnl_graph_layout_type_strided &&
           are_known(t->layout.strides, t->ndims);
}

bool logical_equal(const logical_tensor *a, const logical_tensor *b)
{
    const size_t size = max64(a->ndims, 0) * sizeof *a->dims;
    if (a->id != b->id || a->ndims != b->ndims || a->data_type != b->data_type ||
        a->property != b->property || a->layout_type != b->layout_type ||
        memcmp(a->dims, b->dims, size) != 0)
        return false;
    if (a->layout_type == dnnl_graph_layout_type_opaque)
        return a->layout.layout_id == b->layout.layout_id;
    return a->layout_type != dnnl_graph_layout_type_strided ||
           memcmp(a->layout.strides, b->layout.strides, size) == 0;
}

bool logical_admits(const logical_tensor *t, const shape *s)
{
    if (t->ndims < 0)
        return true;
    for (int i = 0; i < t->ndims && i < s->rank; i++)
        if (t->dims[i] >= 0 && t->dims[i] != s->dims[i])
            return false;
    /* Callers describe a scalar with no axis or with one. */
    return t->ndims == s->rank ||
           (t->ndims + s->rank == 1 && (s->rank ? s->dims[0] : t->dims[0]) == 1);
}

shape logical_shape(const logical_tensor *t)
{
    shape s = {t->ndims};
    memcpy(s.dims, t->dims, s.rank * sizeof *s.dims);
    return s;
}

index_map logical_map(const logical_tensor *t)
{
    index_map m = {logical_shape(t)};
    for (int i = 0; i < t->ndims; i++)
        m.strides[i] = t->dims[i] > 1 ? t->layout.strides[i] : 0;
    return m;
}

status logical_size(const logical_tensor *t, size_t *size)
{
    if (!logical_has_strides(t))
        return invalid("logical tensor %zu has no known shape and strides", t->id);
    const index_map m = logical_map(t);
    int64_t span = 1;
    for (int i = 0; i < t->ndims; i++)
        span = max64(span, capped_product(t->dims[i], m.strides[i]));
    if (span > LONGEST_SPAN)
        return invalid("logical tensor %zu is too large", t->id);
    span = shape_count(&m.shape) ? max64(span, map_largest_offset(&m) + 1) : 0;
    *size = ceil_div(span * dtype_bits(t->data_type), 8);
    return dnnl_success;
}

void logical_lay_out(logical_tensor *t, const index_map *m)
{
    t->ndims = m->shape.rank;
    t->layout_type = dnnl_graph_layout_type_strided;
    memcpy(t->dims, m->shape.dims, sizeof t->dims);
    memcpy(t->layout.strides, m->strides, sizeof m->strides);
}

element_type element_type_of(dtype type)
{
    static const element_type types[] = {
        [dnnl_f32] = anydnn_f32,         [dnnl_f16] = anydnn_f16,
        [dnnl_bf16] = anydnn_bf16,       [dnnl_s32] = anydnn_s32,
        [dnnl_s64] = anydnn_s64,         [dnnl_s8] = anydnn_s8,
        [dnnl_u8] = anydnn_u8,           [dnnl_s4] = anydnn_s4,
        [dnnl_u4] = anydnn_u4,           [dnnl_boolean] = anydnn_bool,
        [dnnl_f8_e4m3] = anydnn_f8_e4m3, [dnnl_f8_e5m2] = anydnn_f8_e5m2,
    };
    return (unsigned)type < COUNT(types) ? types[type] : 0;
}

int logical_find(const logical_tensor *list, int count, size_t id)
{
    for (int i = 0; i < count; i++)
        if (list[i].id == id)
            return i;
    return -1;
}
