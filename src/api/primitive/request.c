#include "api/primitive/request.h"

#include "ops/conv/sliding.h"

void copy_spatial(int64_t *to, const int64_t *from, const tensor *image)
{
    for (int i = 0; image && i < image->rank - FIRST_SPATIAL_AXIS && i < MAX_SPATIAL_RANK; i++)
        to[i] = from[i];
}

status request_window(request *r, const tensor *image, const int64_t *strides,
                      const int64_t *dilations, const int64_t *padding_l, const int64_t *padding_r)
{
    if (!strides || !padding_l)
        return invalid("%s: %s is null", r->type->name, strides ? "padding_l" : "strides");
    copy_spatial(r->settings.strides, strides, image);
    if (dilations)
        copy_spatial(r->settings.dilations, dilations, image);
    copy_spatial(r->settings.padding_l, padding_l, image);
    copy_spatial(r->settings.padding_r, padding_r ? padding_r : padding_l, image);
    return dnnl_success;
}

const tensor *hinted(const_dnnl_primitive_desc_t hint, int key)
{
    return hint ? dnnl_primitive_desc_query_md(hint, dnnl_query_exec_arg_md, key) : &no_tensor;
}

tensor like_hinted_dst(const tensor *diff_dst, const_dnnl_primitive_desc_t hint)
{
    const tensor *dst = hinted(hint, DNNL_ARG_DST);
    tensor t = diff_dst ? *diff_dst : no_tensor;
    if (t.format == dnnl_format_kind_any && tensor_same_dims(&t, dst))
        tensor_lay_out_like(&t, dst);
    return t;
}
