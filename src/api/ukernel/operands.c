#include "oneapi/dnnl/dnnl_ukernel.h"
#include "runtime/ukernel/brgemm.h"

#include <stdlib.h>

dnnl_status_t dnnl_ukernel_attr_params_create(dnnl_ukernel_attr_params_t *attr_params)
{
    REQUIRE(attr_params);
    *attr_params = calloc(1, sizeof **attr_params);
    return *attr_params ? dnnl_success : out_of_memory();
}

dnnl_status_t dnnl_ukernel_attr_params_set_post_ops_args(dnnl_ukernel_attr_params_t attr_params,
                                                         const void **post_ops_args)
{
    REQUIRE(attr_params);
    attr_params->operands = post_ops_args;
    return dnnl_success;
}

dnnl_status_t dnnl_ukernel_attr_params_set_A_scales(dnnl_ukernel_attr_params_t attr_params,
                                                    const void *a_scales)
{
    REQUIRE(attr_params);
    attr_params->scales[SCALES_A] = a_scales;
    return dnnl_success;
}

dnnl_status_t dnnl_ukernel_attr_params_set_B_scales(dnnl_ukernel_attr_params_t attr_params,
                                                    const void *b_scales)
{
    REQUIRE(attr_params);
    attr_params->scales[SCALES_B] = b_scales;
    return dnnl_success;
}

dnnl_status_t dnnl_ukernel_attr_params_set_D_scales(dnnl_ukernel_attr_params_t attr_params,
                                                    const void *d_scales)
{
    REQUIRE(attr_params);
    attr_params->scales[SCALES_D] = d_scales;
    return dnnl_success;
}

dnnl_status_t dnnl_ukernel_attr_params_destroy(dnnl_ukernel_attr_params_t attr_params)
{
    free(attr_params);
    return dnnl_success;
}
