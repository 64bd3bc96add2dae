#include "parse/blocked_layout.h"

#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_debug.h"

#include <string.h>

/* Finds which wanted dimension each of the model's becomes. Spare ones are numbered after those. */
static bool match(const blocking *model, const blocking *wanted, int *becomes)
{
    if (model->block_count != wanted->block_count ||
        memcmp(model->block_sizes, wanted->block_sizes, sizeof model->block_sizes) != 0)
        return false;
    int matched = 0, spare = wanted->ndims;
    for (int i = 0; i < model->ndims; i++) {
        const int d = model->order[i];
        if (matched < wanted->ndims &&
            is_blocked(model, d) == is_blocked(wanted, wanted->order[matched]))
            becomes[d] = wanted->order[matched++];
        else
            becomes[d] = spare++;
    }
    for (int i = 0; i < model->block_count; i++)
        if (becomes[model->block_axes[i]] != wanted->block_axes[i])
            return false;
    return matched == wanted->ndims;
}

static bool derive(const shape *s, dnnl_data_type_t type, dnnl_format_tag_t tag, int ndims,
                   const int *becomes, dnnl_memory_desc_t *out)
{
    dnnl_dims_t dims;
    for (int d = 0; d < ndims; d++)
        dims[d] = becomes[d] < s->ndims ? s->dims[becomes[d]] : 1;
    dnnl_memory_desc_t model = NULL, moved = NULL;
    const bool ok =
        succeeded(dnnl_memory_desc_create_with_tag(&model, ndims, dims, type, tag)) &&
        succeeded(dnnl_memory_desc_permute_axes(&moved, model, becomes)) &&
        succeeded(ndims == s->ndims ? dnnl_memory_desc_clone(out, moved)
                                    : dnnl_memory_desc_reshape(out, moved, s->ndims, s->dims));
    dnnl_memory_desc_destroy(model);
    dnnl_memory_desc_destroy(moved);
    return ok;
}

bool blocked_layout_create(const shape *s, dnnl_data_type_t type, const blocking *wanted,
                           dnnl_memory_desc_t *out)
{
    for (int ndims = s->ndims; ndims <= DNNL_MAX_NDIMS; ndims++)
        for (dnnl_format_tag_t tag = dnnl_a; tag < dnnl_format_tag_last; tag++) {
            blocking model;
            int becomes[DNNL_MAX_NDIMS];
            if (read_letters(dnnl_fmt_tag2str(tag), &model) && model.ndims == ndims &&
                match(&model, wanted, becomes))
                return derive(s, type, tag, ndims, becomes, out);
        }
    return refuse_with("the API cannot describe this layout, since no tag has such blocks");
}
