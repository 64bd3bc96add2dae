#include "core/dtype.h"
#include "core/error.h"
#include "core/integers.h"
#include "oneapi/dnnl/dnnl_ukernel.h"

#include <stdlib.h>
#include <string.h>

struct dnnl_transform {
    int64_t rows, columns, block;
    int64_t size, row_stride, column_stride; /* of the input, in bytes */
};

dnnl_status_t dnnl_transform_create(dnnl_transform_t *transform, dnnl_dim_t K, dnnl_dim_t N,
                                    dnnl_pack_type_t in_pack_type, dnnl_dim_t in_ld,
                                    dnnl_dim_t out_ld, dnnl_data_type_t in_dt,
                                    dnnl_data_type_t out_dt)
{
    REQUIRE(transform);
    const bool is_transposed = in_pack_type == dnnl_pack_type_trans;
    if (!is_transposed && in_pack_type != dnnl_pack_type_no_trans)
        return invalid("transform: the input must be row-major or column-major");
    if (K < 1 || N < 1 || out_ld < 1 || in_ld < (is_transposed ? K : N) ||
        max64(max64(max64(K, N), in_ld), out_ld) > INT32_MAX)
        return invalid("transform: %" PRId64 "x%" PRId64
                       " cannot have leading dimensions of %" PRId64 " and %" PRId64,
                       K, N, in_ld, out_ld);
    if (in_dt != out_dt || dtype_bits(in_dt) < 8)
        return decline("transform: it cannot go from %s to %s", dtype_name(in_dt),
                       dtype_name(out_dt));
    dnnl_transform_t t = malloc(sizeof *t);
    if (!t)
        return out_of_memory();
    const int64_t size = dtype_size(in_dt);
    *t = (struct dnnl_transform){K,
                                 N,
                                 out_ld,
                                 size,
                                 is_transposed ? size : in_ld * size,
                                 is_transposed ? in_ld * size : size};
    *transform = t;
    return dnnl_success;
}

dnnl_status_t dnnl_transform_generate(dnnl_transform_t transform)
{
    REQUIRE(transform);
    return dnnl_success;
}

dnnl_status_t dnnl_transform_execute(const_dnnl_transform_t transform, const void *in_ptr,
                                     void *out_ptr)
{
    REQUIRE(transform);
    REQUIRE(in_ptr);
    REQUIRE(out_ptr);
    const struct dnnl_transform t = *transform;
    char *to = out_ptr;
    for (int64_t first = 0; first < t.columns; first += t.block) {
        const int64_t count = min64(t.block, t.columns - first);
        const int64_t run = t.column_stride == t.size ? count : 1;
        for (int64_t row = 0; row < t.rows; row++, to += t.block * t.size) {
            const char *from = (const char *)in_ptr + row * t.row_stride + first * t.column_stride;
            for (int64_t i = 0; i < count; i += run)
                memcpy(to + i * t.size, from + i * t.column_stride, run * t.size);
            memset(to + count * t.size, 0, (t.block - count) * t.size);
        }
    }
    return dnnl_success;
}

dnnl_status_t dnnl_transform_destroy(dnnl_transform_t transform)
{
    free(transform);
    return dnnl_success;
}
