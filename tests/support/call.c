#include "support/call.h"

#include "support/call_memory.h"
#include "support/problem.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    KINDS = DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS
};

int64_t array_elements(const array *a)
{
    int64_t count = 1;
    for (int axis = 0; axis < a->rank; axis++)
        count *= a->dims[axis];
    return count;
}

static int64_t group_along(const array *a, int axis)
{
    return a->groups[0] && axis >= a->rank - 2 ? a->groups[axis - (a->rank - 2)] : 1;
}

double *array_at(const array *a, const int64_t *index)
{
    int64_t flat = 0;
    for (int axis = 0; axis < a->rank; axis++)
        flat = flat * a->dims[axis] + (a->dims[axis] == 1 ? 0 : index[axis] / group_along(a, axis));
    return &a->values[flat];
}

array *call_add(invocation *c, int key, dnnl_data_type_t type, int rank, const int64_t *dims)
{
    array *a = &c->arrays[c->array_count++];
    *a = (array){key, type, rank, .is_output = key == DNNL_ARG_DST};
    memcpy(a->dims, dims, rank * sizeof *dims);
    a->values = allocate(array_elements(a) + 1, sizeof *a->values);
    return a;
}

array *call_add_scalar(invocation *c, int key, dnnl_data_type_t type, double value, bool on_host)
{
    array *a = ADD(c, key, type, 1);
    a->values[0] = value;
    a->on_host = on_host;
    return a;
}

array *call_add_parameters(invocation *c, int kind, int key, dnnl_data_type_t type, int mask,
                           const int64_t *groups)
{
    array shape = *call_array(c, key);
    if (groups)
        memcpy(shape.groups, groups, 2 * sizeof *groups);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = mask >> axis & 1 ? shape.dims[axis] / group_along(&shape, axis) : 1;
    array *a = call_add(c, kind | key, type, shape.rank, shape.dims);
    memcpy(a->groups, shape.groups, sizeof a->groups);
    a->mask = mask;
    a->mode = dnnl_quantization_mode_static_sazp;
    return a;
}

array *call_array(const invocation *c, int key)
{
    for (int i = 0; i < c->array_count; i++)
        if (c->arrays[i].key == key)
            return (array *)&c->arrays[i];
    return NULL;
}

void call_print(const invocation *c)
{
    printf("%s, fpmath %d, sum %g:%d:%d\n", dnnl_prim_kind2str(c->kind), c->fpmath, c->sum.scale,
           c->sum.zero_point, c->sum.type);
    for (const array *a = c->arrays; a < c->arrays + c->array_count; a++)
        printf("  %d: %s %s%s%s, mask %d, groups %" PRId64 "x%" PRId64 ", open %d, encoding %d\n",
               a->key, dnnl_dt2str(a->type), dims_text(a->rank, a->dims, 'x').text,
               a->is_transposed ? " transposed" : "", a->on_host ? " on the host" : "", a->mask,
               a->groups[0], a->groups[1], a->run_time_axes, a->encoding);
}

void call_free(invocation *c)
{
    while (c->array_count > 0)
        free(c->arrays[--c->array_count].values);
}

static dnnl_status_t set_parameters(const library *lib, dnnl_primitive_attr_t attr, const array *a)
{
    const int key = a->key & ~KINDS, rank = a->groups[0] ? 2 : 0;
    if (a->key & DNNL_ARG_ATTR_SCALES)
        return lib->primitive_attr_set_scales_v3(attr, key, a->mask, rank, a->groups, a->type,
                                                 a->on_host, a->mode);
    if (a->key & DNNL_ARG_ATTR_ZERO_POINTS)
        return lib->primitive_attr_set_zero_points_v2(attr, key, a->mask, rank, a->groups, a->type,
                                                      a->on_host);
    return lib->primitive_attr_set_precomputed_reductions(attr, key, a->mask, rank, a->groups,
                                                          a->type);
}

enum { SRC, WEIGHTS, BIAS, DST, MASK, DIFF_SRC, DIFF_DST, TERM, ROLES };
static const int keys[] = {
    DNNL_ARG_SRC,      DNNL_ARG_WEIGHTS,  DNNL_ARG_BIAS, DNNL_ARG_DST, DNNL_ARG_ATTR_DROPOUT_MASK,
    DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST, ADDED_TERM};

static const_dnnl_memory_desc_t layout_of(const void *md, int key)
{
    for (int role = 0; role < ROLES; role++)
        if (keys[role] == key)
            return ((const dnnl_memory_desc_t *)md)[role];
    return NULL;
}

static dnnl_status_t set_attributes(const invocation *c, const library *lib,
                                    dnnl_primitive_attr_t attr, const dnnl_memory_desc_t *md)
{
    for (const array *a = c->arrays; a < c->arrays + c->array_count; a++)
        if (a->key & KINDS)
            PASS(set_parameters(lib, attr, a));
    if (c->fpmath)
        PASS(lib->primitive_attr_set_fpmath_mode_v2(attr, c->fpmath, true));
    PASS(lib->primitive_attr_set_accumulation_mode(attr, c->accumulation));
    if (c->rounded_key)
        PASS(lib->primitive_attr_set_rounding(attr, c->rounded_key, dnnl_rounding_mode_stochastic));
    const array *seed = call_array(c, DNNL_ARG_ATTR_DROPOUT_SEED);
    if (seed)
        PASS(lib->primitive_attr_set_dropout_v2(attr, md[MASK], seed->type,
                                                call_array(c, DNNL_ARG_ATTR_DROPOUT_OFFSET) != NULL,
                                                seed->on_host));
    dnnl_post_ops_t post_ops;
    PASS(lib->post_ops_create(&post_ops));
    dnnl_status_t status = dnnl_success;
    if (call_array(c, ADDED_TERM))
        status = lib->post_ops_append_binary(post_ops, dnnl_binary_add, md[TERM]);
    if (!status && c->sum.scale != 0)
        status = lib->post_ops_append_sum(post_ops, c->sum.scale, c->sum.zero_point, c->sum.type);
    status = status ? status : lib->primitive_attr_set_post_ops(attr, post_ops);
    lib->post_ops_destroy(post_ops);
    return status;
}

static dnnl_status_t describe(const invocation *c, const device *d, dnnl_memory_desc_t *md,
                              dnnl_primitive_attr_t attr, dnnl_primitive_desc_t *out)
{
    const library *lib = d->lib;
    for (int role = 0; role < ROLES; role++)
        PASS(array_describe(call_array(c, keys[role]), lib, true, &md[role]));
    PASS(set_attributes(c, lib, attr, md));
    const dnnl_dims_t stride = {c->stride}, padding = {c->padding}, dilation = {0};
    const recipe wanted = {
        .kind = c->kind,
        .is_backward = c->kind == dnnl_inner_product,
        .propagation = c->kind == dnnl_inner_product ? dnnl_backward_data
                       : c->kind == dnnl_softmax     ? dnnl_forward_training
                                                     : dnnl_forward_inference,
        .engine = d->engine,
        .source_engine = d->engine,
        .destination_engine = d->engine,
        .layout = layout_of,
        .owner = md,
        .attributes = attr,
        .algorithm = c->kind == dnnl_softmax       ? dnnl_softmax_accurate
                     : c->kind == dnnl_convolution ? dnnl_convolution_direct
                                                   : dnnl_deconvolution_direct,
        .axis = 1,
        .window = {NULL, stride, dilation, padding, padding},
    };
    return library_build(lib, &wanted, out);
}

dnnl_status_t call_describe(const invocation *c, const device *d, dnnl_primitive_desc_t *out)
{
    dnnl_memory_desc_t md[ROLES] = {0};
    dnnl_primitive_attr_t attr;
    PASS(d->lib->primitive_attr_create(&attr));
    const dnnl_status_t status = describe(c, d, md, attr, out);
    for (int i = 0; !status && i < c->skipped_implementations; i++)
        d->lib->primitive_desc_next_impl(*out);
    for (int role = 0; role < ROLES; role++)
        d->lib->memory_desc_destroy(md[role]);
    d->lib->primitive_attr_destroy(attr);
    return status;
}

static dnnl_status_t execute(invocation *c, const device *d, const_dnnl_primitive_t primitive,
                             dnnl_exec_arg_t *args)
{
    for (int i = 0; i < c->array_count; i++) {
        args[i].arg = c->arrays[i].key;
        PASS(array_upload(&c->arrays[i], d, &args[i].memory));
    }
    PASS(d->lib->primitive_execute(primitive, d->stream, c->array_count, args));
    PASS(d->lib->stream_wait(d->stream));
    for (int i = 0; i < c->array_count; i++)
        if (c->arrays[i].is_output)
            PASS(array_download(&c->arrays[i], d->lib, args[i].memory));
    return dnnl_success;
}

dnnl_status_t call_execute(invocation *c, const device *d, const_dnnl_primitive_t primitive)
{
    dnnl_exec_arg_t args[MAX_ARRAYS] = {0};
    const dnnl_status_t status = execute(c, d, primitive, args);
    for (int i = 0; i < c->array_count; i++)
        d->lib->memory_destroy(args[i].memory);
    return status;
}

dnnl_status_t call_run(invocation *c, const device *d)
{
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t primitive = NULL;
    PASS(call_describe(c, d, &pd));
    dnnl_status_t status = d->lib->primitive_create(&primitive, pd);
    status = status ? status : call_execute(c, d, primitive);
    d->lib->primitive_destroy(primitive);
    d->lib->primitive_desc_destroy(pd);
    return status;
}
