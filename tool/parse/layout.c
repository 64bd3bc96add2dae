#include "parse/layout.h"

#include "parse/blocked_layout.h"
#include "parse/descriptor.h"

#include "oneapi/dnnl/dnnl.h"

#include <ctype.h>

double shape_volume(const shape *s)
{
    double volume = 1;
    for (int i = 0; i < s->ndims; i++)
        volume *= (double)s->dims[i];
    return volume;
}

int shape_mask(const shape *s)
{
    int mask = 0;
    for (int d = 0; d < s->ndims; d++)
        mask |= (s->dims[d] != 1) << d;
    return mask;
}

static bool create_in_order(const shape *s, dnnl_data_type_t type, const blocking *b,
                            dnnl_memory_desc_t *out)
{
    dnnl_dims_t strides;
    dnnl_dim_t stride = 1;
    for (int i = s->ndims - 1; i >= 0; i--) {
        const int d = b->order[i];
        strides[d] = stride;
        stride *= s->dims[d] ? s->dims[d] : 1;
    }
    return succeeded(dnnl_memory_desc_create_with_strides(out, s->ndims, s->dims, type, strides));
}

static bool create_with_strides(const shape *s, dnnl_data_type_t type, const char *text,
                                dnnl_memory_desc_t *out)
{
    shape strides;
    if (!parse_shapes(text, 1, &strides))
        return false;
    if (strides.ndims != s->ndims)
        return refuse_with("'%s' has %d strides, for %d dimensions", text, strides.ndims, s->ndims);
    return succeeded(
        dnnl_memory_desc_create_with_strides(out, s->ndims, s->dims, type, strides.dims));
}

bool layout_create(const shape *s, dnnl_data_type_t type, const char *tag, dnnl_memory_desc_t *out)
{
    double span = 1;
    for (int i = 0; i < s->ndims; i++)
        span *= s->dims[i] ? (double)s->dims[i] : 1;
    if (span > 0x1p48)
        return refuse_with("a tensor of %.3g elements is past the limit of 2^48", span);
    if (same_word(tag, "any"))
        return succeeded(
            dnnl_memory_desc_create_with_tag(out, s->ndims, s->dims, type, dnnl_format_tag_any));
    if (isdigit((unsigned char)*tag))
        return create_with_strides(s, type, tag, out);
    if (same_word(tag, "undef"))
        return refuse_with("this tensor needs a descriptor, so its tag cannot be undef");
    blocking b;
    if (!parse_tag(tag, s->ndims, &b))
        return false;
    if (b.ndims != s->ndims)
        return refuse_with("the tag %s has %d dimensions, and the tensor %d", tag, b.ndims,
                           s->ndims);
    if (!b.block_count)
        return create_in_order(s, type, &b, out);
    return blocked_layout_create(s, type, &b, out) || refuse_with("%s: %s", tag, last_error());
}

static dnnl_format_kind_t format_kind(const_dnnl_memory_desc_t layout)
{
    dnnl_format_kind_t kind = dnnl_format_kind_undef;
    if (layout)
        dnnl_memory_desc_query(layout, dnnl_query_format_kind, &kind);
    return kind;
}

bool layout_is_any(const_dnnl_memory_desc_t layout)
{
    return format_kind(layout) == dnnl_format_kind_any || layout_encoding(layout) == dnnl_packed;
}

bool layout_is_host_scalar(const_dnnl_memory_desc_t layout)
{
    return format_kind(layout) == dnnl_format_kind_host_scalar;
}

bool layout_is_sparse(const_dnnl_memory_desc_t layout)
{
    return layout_encoding(layout) == dnnl_csr || layout_encoding(layout) == dnnl_coo;
}

dnnl_sparse_encoding_t layout_encoding(const_dnnl_memory_desc_t layout)
{
    dnnl_sparse_encoding_t encoding = dnnl_sparse_encoding_undef;
    if (format_kind(layout) == dnnl_format_kind_sparse)
        dnnl_memory_desc_query(layout, dnnl_query_sparse_encoding, &encoding);
    return encoding;
}

dnnl_dim_t layout_entries(const_dnnl_memory_desc_t layout)
{
    dnnl_dim_t entries = 0;
    dnnl_memory_desc_query(layout, dnnl_query_nnz_s64, &entries);
    return entries;
}

const dnnl_dim_t *layout_strides(const_dnnl_memory_desc_t layout)
{
    int blocks = 0;
    const dnnl_dims_t *strides = NULL;
    if (format_kind(layout) == dnnl_blocked &&
        dnnl_memory_desc_query(layout, dnnl_query_inner_nblks_s32, &blocks) == dnnl_success &&
        !blocks && dnnl_memory_desc_query(layout, dnnl_query_strides, &strides) == dnnl_success)
        return *strides;
    return NULL;
}
