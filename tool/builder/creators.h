/* The functions that create primitive descriptors, as a table, so that the tests can aim the
 * builder at oneDNN too. */
#pragma once

#include "anydnn/anydnn_attention.h"
#include "oneapi/dnnl/dnnl.h"

#define CREATOR_FUNCTIONS(X)                                 \
    X(augru_backward_primitive_desc_create)                  \
    X(augru_forward_primitive_desc_create)                   \
    X(batch_normalization_backward_primitive_desc_create)    \
    X(batch_normalization_forward_primitive_desc_create)     \
    X(binary_primitive_desc_create)                          \
    X(binary_primitive_desc_create_v2)                       \
    X(concat_primitive_desc_create)                          \
    X(convolution_backward_data_primitive_desc_create)       \
    X(convolution_backward_weights_primitive_desc_create)    \
    X(convolution_forward_primitive_desc_create)             \
    X(deconvolution_backward_data_primitive_desc_create)     \
    X(deconvolution_backward_weights_primitive_desc_create)  \
    X(deconvolution_forward_primitive_desc_create)           \
    X(eltwise_backward_primitive_desc_create)                \
    X(eltwise_forward_primitive_desc_create)                 \
    X(group_normalization_backward_primitive_desc_create)    \
    X(group_normalization_forward_primitive_desc_create)     \
    X(gru_backward_primitive_desc_create)                    \
    X(gru_forward_primitive_desc_create)                     \
    X(inner_product_backward_data_primitive_desc_create)     \
    X(inner_product_backward_weights_primitive_desc_create)  \
    X(inner_product_forward_primitive_desc_create)           \
    X(layer_normalization_backward_primitive_desc_create_v2) \
    X(layer_normalization_forward_primitive_desc_create_v2)  \
    X(lbr_augru_backward_primitive_desc_create)              \
    X(lbr_augru_forward_primitive_desc_create)               \
    X(lbr_gru_backward_primitive_desc_create)                \
    X(lbr_gru_forward_primitive_desc_create)                 \
    X(lrn_backward_primitive_desc_create)                    \
    X(lrn_forward_primitive_desc_create)                     \
    X(lstm_backward_primitive_desc_create)                   \
    X(lstm_forward_primitive_desc_create)                    \
    X(matmul_primitive_desc_create)                          \
    X(pooling_backward_primitive_desc_create)                \
    X(pooling_forward_primitive_desc_create)                 \
    X(prelu_backward_primitive_desc_create)                  \
    X(prelu_forward_primitive_desc_create)                   \
    X(reduction_primitive_desc_create)                       \
    X(reorder_primitive_desc_create)                         \
    X(resampling_backward_primitive_desc_create)             \
    X(resampling_forward_primitive_desc_create)              \
    X(shuffle_backward_primitive_desc_create)                \
    X(shuffle_forward_primitive_desc_create)                 \
    X(softmax_backward_primitive_desc_create)                \
    X(softmax_forward_primitive_desc_create)                 \
    X(sum_primitive_desc_create)                             \
    X(vanilla_rnn_backward_primitive_desc_create)            \
    X(vanilla_rnn_forward_primitive_desc_create)

typedef struct {
#define CREATOR_FIELD(function) __typeof__(dnnl_##function) *(function);
    CREATOR_FUNCTIONS(CREATOR_FIELD)
#undef CREATOR_FIELD
    __typeof__(anydnn_attention_forward_primitive_desc_create) *attention_forward;
    __typeof__(anydnn_attention_backward_primitive_desc_create) *attention_backward;
} creators;
