#include "fuzz/descriptors.h"

#include "core/integers.h"
#include "runtime/executable.h"
#include "runtime/primitive_desc.h"

#include <string.h>

enum { MOST_BYTES = 1 << 16, MOST_ELEMENTS = 2048 };

dnnl_engine_t cpu_engine(void)
{
    static dnnl_engine_t cpu;
    EXPECT(cpu || dnnl_engine_create(&cpu, dnnl_cpu, 0) == dnnl_success);
    return cpu;
}

dnnl_data_type_t take_type(choices *c)
{
    const int type = take_below(c, 32);
    return type == 0 || type > 20 ? dnnl_f32 : type - 1;
}

void take_numbers(choices *c, dnnl_dims_t out)
{
    const int count = take_below(c, DNNL_MAX_NDIMS + 1);
    for (int i = 0; i < DNNL_MAX_NDIMS; i++)
        out[i] = i < count ? take_number(c) : 1;
}

static dnnl_status_t describe(choices *c, const_dnnl_memory_desc_t old, dnnl_memory_desc_t *out)
{
    const int way = take_below(c, 12), rank = take_below(c, DNNL_MAX_NDIMS + 2);
    const dnnl_data_type_t type = take_type(c);
    dnnl_dims_t dims, others;
    int order[DNNL_MAX_NDIMS];
    take_numbers(c, dims);
    switch (way) {
    case 0:
        return dnnl_memory_desc_create_with_strides(out, rank, dims, type, NULL);
    case 1:
        return dnnl_memory_desc_create_with_tag(out, rank, dims, type, dnnl_format_tag_any);
    case 2:
        return dnnl_memory_desc_create_with_tag(out, rank, dims, type,
                                                take_below(c, dnnl_format_tag_last + 2));
    case 3:
        take_numbers(c, others);
        return dnnl_memory_desc_create_with_strides(out, rank, dims, type, others);
    case 4:
        take_numbers(c, others);
        return dnnl_memory_desc_create_submemory(out, old, dims, others);
    case 5:
        return dnnl_memory_desc_reshape(out, old, rank, dims);
    case 6:
        for (int i = 0; i < DNNL_MAX_NDIMS; i++)
            order[i] = (int)dims[i];
        return dnnl_memory_desc_permute_axes(out, old, order);
    case 7:
        return dnnl_memory_desc_create_with_csr_encoding(out, rank, dims, type, dims[2], dnnl_s32,
                                                         take_type(c));
    case 8:
        return dnnl_memory_desc_create_with_coo_encoding(out, rank, dims, type, dims[2],
                                                         take_type(c));
    case 9:
        return dnnl_memory_desc_create_with_packed_encoding(out, rank, dims, type, take_number(c));
    case 10:
        return dnnl_memory_desc_create_host_scalar(out, type);
    default:
        return dnnl_memory_desc_clone(out, old);
    }
}

dnnl_memory_desc_t take_descriptor(choices *c, const_dnnl_memory_desc_t old)
{
    dnnl_memory_desc_t made, restored;
    if (describe(c, old, &made) != dnnl_success)
        return NULL;
    uint8_t blob[1024];
    EXPECT(dnnl_memory_desc_get_blob(blob, NULL, made) == dnnl_success);
    EXPECT(dnnl_memory_desc_create_with_blob(&restored, blob) == dnnl_success);
    EXPECT(dnnl_memory_desc_equal(made, restored));
    EXPECT(dnnl_memory_desc_get_size(made) == dnnl_memory_desc_get_size(restored));
    dnnl_memory_desc_destroy(made);
    return restored;
}

static bool is_small(const executable *r)
{
    bool small = !r->op->has_dynamic_shape && r->scratch_size <= MOST_BYTES;
    for (int i = 0; small && i < r->op->argument_count; i++) {
        const tensor *t = &r->op->arguments[i]->tensor;
        small = t->format != dnnl_format_kind_sparse && tensor_reach(t) <= MOST_BYTES &&
                product(t->padded_dims, t->rank) <= MOST_ELEMENTS;
    }
    return small;
}

static void run(const_dnnl_primitive_t primitive, const operation *op)
{
    const int count = op->argument_count;
    EXPECT(count > 0);
    dnnl_exec_arg_t args[count];
    void *buffers[count];
    for (int i = 0; i < count; i++) {
        const tensor *t = &op->arguments[i]->tensor;
        args[i].arg = op->arguments[i]->key;
        buffers[i] = calloc(tensor_reach(t), 1);
        EXPECT((t->format == dnnl_format_kind_host_scalar
                    ? dnnl_memory_create_host_scalar(&args[i].memory, t, buffers[i])
                    : dnnl_memory_create(&args[i].memory, t, cpu_engine(), buffers[i])) ==
               dnnl_success);
    }
    dnnl_stream_t stream;
    EXPECT(dnnl_stream_create(&stream, cpu_engine(), dnnl_stream_in_order) == dnnl_success);
    EXPECT(dnnl_primitive_execute(primitive, stream, count, args) == dnnl_success);
    dnnl_stream_destroy(stream);
    for (int i = 0; i < count; i++) {
        dnnl_memory_destroy(args[i].memory);
        free(buffers[i]);
    }
}

void run_if_small(const choices *c, dnnl_primitive_desc_t pd)
{
    do {
        dnnl_primitive_t primitive;
        EXPECT(dnnl_primitive_create(&primitive, pd) == dnnl_success);
        /* A window may be enormous though its tensors are not. */
        if (!c->gave_large_number && is_small(pd->executable))
            run(primitive, pd->executable->op);
        dnnl_primitive_destroy(primitive);
    } while (dnnl_primitive_desc_next_impl(pd) == dnnl_success);
    dnnl_primitive_desc_destroy(pd);
}
