/* Builds any primitive's descriptor from one description. The tool and the tests share it. It
 * checks nothing, so that a test can hand the library a mistake. */
#pragma once

#include "builder/creators.h"

#include <stdbool.h>

/* Each primitive reads only the parameters that it has. */
typedef struct {
    dnnl_primitive_kind_t kind;
    bool is_backward;
    dnnl_prop_kind_t propagation;
    dnnl_engine_t engine;
    dnnl_engine_t source_engine, destination_engine; /* of a reorder */

    /* Gives the descriptor of a DNNL_ARG_*, or NULL. */
    const_dnnl_memory_desc_t (*layout)(const void *owner, int argument);
    const void *owner;
    const_dnnl_memory_desc_t before_depthwise; /* what that post-op reads, or NULL */
    const_dnnl_primitive_attr_t attributes;
    const_dnnl_primitive_desc_t hint; /* the forward pass, or NULL */

    dnnl_alg_kind_t algorithm; /* also a vanilla RNN's activation */
    float alpha, beta;         /* alpha is also a reduction's p, and attention's scale */
    float epsilon;             /* also the k of LRN */
    unsigned flags;
    int axis;
    int64_t size; /* the number of groups, or the size of a group or a neighbourhood */
    struct {
        /* Attention's limits are the first paddings. */
        const dnnl_dim_t *kernel, *strides, *dilations, *before, *after;
    } window;
    const float *factors;                         /* of a sum's sources */
    dnnl_data_type_t scale_type, diff_scale_type; /* and of the shift, in layer normalisation */
    dnnl_alg_kind_t cell;
    dnnl_rnn_direction_t direction;
} recipe;

dnnl_status_t build_primitive_desc(const creators *api, const recipe *r,
                                   dnnl_primitive_desc_t *out);
