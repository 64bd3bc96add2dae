#include "api/primitive/optional.h"
#include "core/attributes.h"
#include "oneapi/dnnl/dnnl.h"

#include <stdlib.h>

dnnl_status_t dnnl_post_ops_create(dnnl_post_ops_t *chain)
{
    REQUIRE(chain);
    return dnnl_post_ops_clone(chain, &(post_ops){0});
}

dnnl_status_t dnnl_post_ops_clone(dnnl_post_ops_t *chain, const_dnnl_post_ops_t existing_post_ops)
{
    REQUIRE(chain);
    REQUIRE(existing_post_ops);
    post_ops *copy = malloc(sizeof *copy);
    if (!copy || post_ops_copy(copy, existing_post_ops) != dnnl_success) {
        free(copy);
        return out_of_memory();
    }
    *chain = copy;
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_destroy(dnnl_post_ops_t chain)
{
    if (chain)
        post_ops_free(chain);
    free(chain);
    return dnnl_success;
}

int dnnl_post_ops_len(const_dnnl_post_ops_t chain)
{
    return chain ? chain->count : 0;
}

dnnl_primitive_kind_t dnnl_post_ops_get_kind(const_dnnl_post_ops_t chain, int index)
{
    const bool exists = index >= 0 && index < dnnl_post_ops_len(chain);
    return exists ? chain->entries[index].kind : dnnl_undefined_primitive;
}

dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t chain, float scale, int32_t zero_point,
                                       dnnl_data_type_t data_type)
{
    REQUIRE(chain);
    const post_op op = {
        .kind = dnnl_sum, .scale = scale, .zero_point = zero_point, .type = data_type};
    return post_ops_append(chain, &op);
}

dnnl_status_t dnnl_post_ops_get_params_sum(const_dnnl_post_ops_t chain, int index, float *scale,
                                           int32_t *zero_point, dnnl_data_type_t *data_type)
{
    REQUIRE(chain);
    const post_op *op;
    TRY(post_ops_entry(chain, index, dnnl_sum, &op));
    GIVE(scale, op->scale);
    GIVE(zero_point, op->zero_point);
    GIVE(data_type, op->type);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t chain, dnnl_alg_kind_t alg_kind,
                                           float alpha, float beta)
{
    REQUIRE(chain);
    const post_op op = {.kind = dnnl_eltwise, .algorithm = alg_kind, .alpha = alpha, .beta = beta};
    return post_ops_append(chain, &op);
}

dnnl_status_t dnnl_post_ops_get_params_eltwise(const_dnnl_post_ops_t chain, int index,
                                               dnnl_alg_kind_t *alg_kind, float *alpha, float *beta)
{
    REQUIRE(chain);
    const post_op *op;
    TRY(post_ops_entry(chain, index, dnnl_eltwise, &op));
    GIVE(alg_kind, op->algorithm);
    GIVE(alpha, op->alpha);
    GIVE(beta, op->beta);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t chain, dnnl_alg_kind_t alg_kind,
                                          const_dnnl_memory_desc_t src1_desc)
{
    return dnnl_post_ops_append_binary_v2(chain, alg_kind, src1_desc, NULL);
}

dnnl_status_t dnnl_post_ops_get_params_binary(const_dnnl_post_ops_t chain, int index,
                                              dnnl_alg_kind_t *alg_kind,
                                              const_dnnl_memory_desc_t *src1_desc)
{
    return dnnl_post_ops_get_params_binary_v2(chain, index, alg_kind, src1_desc, NULL);
}

dnnl_status_t dnnl_post_ops_append_binary_v2(dnnl_post_ops_t chain, dnnl_alg_kind_t alg_kind,
                                             const_dnnl_memory_desc_t src1_desc,
                                             const_dnnl_memory_desc_t src2_desc)
{
    REQUIRE(chain);
    REQUIRE(src1_desc);
    post_op op = {.kind = dnnl_binary, .algorithm = alg_kind, .operand = *src1_desc};
    if (alg_kind == dnnl_binary_select) {
        REQUIRE(src2_desc);
        op.condition = *src2_desc;
    }
    return post_ops_append(chain, &op);
}

dnnl_status_t dnnl_post_ops_get_params_binary_v2(const_dnnl_post_ops_t chain, int index,
                                                 dnnl_alg_kind_t *alg_kind,
                                                 const_dnnl_memory_desc_t *src1_desc,
                                                 const_dnnl_memory_desc_t *src2_desc)
{
    REQUIRE(chain);
    const post_op *op;
    TRY(post_ops_entry(chain, index, dnnl_binary, &op));
    GIVE(alg_kind, op->algorithm);
    GIVE(src1_desc, &op->operand);
    GIVE(src2_desc, &op->condition);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_prelu(dnnl_post_ops_t chain, int mask)
{
    REQUIRE(chain);
    return post_ops_append(chain, &(post_op){.kind = dnnl_prelu, .mask = mask});
}

dnnl_status_t dnnl_post_ops_get_params_prelu(const_dnnl_post_ops_t chain, int index, int *mask)
{
    REQUIRE(chain);
    const post_op *op;
    TRY(post_ops_entry(chain, index, dnnl_prelu, &op));
    GIVE(mask, op->mask);
    return dnnl_success;
}

dnnl_status_t dnnl_post_ops_append_dw(dnnl_post_ops_t chain, dnnl_data_type_t weights_data_type,
                                      dnnl_data_type_t bias_data_type,
                                      dnnl_data_type_t dst_data_type, dnnl_dim_t kernel_size,
                                      dnnl_dim_t stride_size, dnnl_dim_t padding_l_size)
{
    REQUIRE(chain);
    const post_op op = {
        .kind = dnnl_convolution,
        .type = dst_data_type,
        .depthwise = {weights_data_type, bias_data_type, kernel_size, stride_size, padding_l_size}};
    return post_ops_append(chain, &op);
}

dnnl_status_t dnnl_post_ops_get_params_dw(const_dnnl_post_ops_t chain, int index,
                                          dnnl_data_type_t *weights_data_type,
                                          dnnl_data_type_t *bias_data_type,
                                          dnnl_data_type_t *dst_data_type, dnnl_dim_t *kernel_size,
                                          dnnl_dim_t *stride_size, dnnl_dim_t *padding_l_size)
{
    REQUIRE(chain);
    const post_op *op;
    TRY(post_ops_entry(chain, index, dnnl_convolution, &op));
    GIVE(weights_data_type, op->depthwise.weights_type);
    GIVE(bias_data_type, op->depthwise.bias_type);
    GIVE(dst_data_type, op->type);
    GIVE(kernel_size, op->depthwise.kernel);
    GIVE(stride_size, op->depthwise.stride);
    GIVE(padding_l_size, op->depthwise.padding);
    return dnnl_success;
}
