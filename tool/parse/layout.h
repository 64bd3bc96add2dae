#pragma once

#include "error.h"

typedef struct {
    int ndims;
    dnnl_dims_t dims;
} shape;

double shape_volume(const shape *s);

/* A bit for each dimension whose size is not 1. */
int shape_mask(const shape *s);

/* Describes a tensor by a tag as benchdnn spells them: any, abx, axb, nhwc, aBx16b, ...; or by
 * its strides, as in 128x1. */
bool layout_create(const shape *s, dnnl_data_type_t type, const char *tag, dnnl_memory_desc_t *out);

/* Whether the primitive chooses it. */
bool layout_is_any(const_dnnl_memory_desc_t layout);
bool layout_is_host_scalar(const_dnnl_memory_desc_t layout);

/* Whether it is CSR or COO. Those have the values and two lists of indices. */
bool layout_is_sparse(const_dnnl_memory_desc_t layout);
enum { SPARSE_BUFFERS = 3 };
dnnl_sparse_encoding_t layout_encoding(const_dnnl_memory_desc_t layout);
dnnl_dim_t layout_entries(const_dnnl_memory_desc_t layout);

/* The strides, or NULL if strides alone do not describe the layout. */
const dnnl_dim_t *layout_strides(const_dnnl_memory_desc_t layout);
