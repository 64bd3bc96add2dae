#pragma once

#include "error.h"

typedef struct {
    int ndims;
    dnnl_dims_t dims;
} shape;

double shape_volume(const shape *s);

/* Describes a tensor by a tag as benchdnn spells them: any, abx, axb, nhwc, aBx16b, ...; or by
 * its strides, as in 128x1. */
bool layout_create(const shape *s, dnnl_data_type_t type, const char *tag, dnnl_memory_desc_t *out);

bool layout_is_any(const_dnnl_memory_desc_t layout);

/* The strides, or NULL if strides alone do not describe the layout. */
const dnnl_dim_t *layout_strides(const_dnnl_memory_desc_t layout);
