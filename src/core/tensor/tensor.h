/* A tensor descriptor: the struct behind dnnl_memory_desc_t. */
#pragma once

#include "core/dtype.h"
#include "core/error.h"

/* Unused entries are zero and the struct has no holes, so its bytes can be hashed. */
typedef struct dnnl_memory_desc {
    int rank;
    dtype type;
    dnnl_format_kind_t format;
    int block_count;
    dnnl_dims_t dims;
    dnnl_dims_t padded_dims;
    dnnl_dims_t padded_offsets;
    int64_t offset;          /* of the first element, in elements */
    dnnl_dims_t strides;     /* between an axis's outermost blocks, in elements */
    dnnl_dims_t block_sizes; /* the dense inner blocks, outermost first */
    dnnl_dims_t block_axes;
    struct {
        dnnl_sparse_encoding_t encoding;
        int lists;           /* of indices, each in a buffer of its own */
        dtype list_types[2]; /* CSR: of the columns and of the rows' starts */
        int64_t entries;
    } sparse;
} tensor;

/* Stands for an argument that is absent. */
extern const tensor no_tensor;

/* Each of these checks its input, and writes `out` only on success. `out` may be the input. */
status tensor_from_tag(tensor *out, int rank, const int64_t *dims, dtype type,
                       dnnl_format_tag_t tag);
/* Null strides mean row-major. */
status tensor_from_strides(tensor *out, int rank, const int64_t *dims, dtype type,
                           const int64_t *strides);
status tensor_part(tensor *out, const tensor *whole, const int64_t *dims, const int64_t *origin);
status tensor_reshape(tensor *out, const tensor *in, int rank, const int64_t *dims);
/* Axis i of the input becomes axis permutation[i]. */
status tensor_permute(tensor *out, const tensor *in, const int *permutation);
status tensor_host_scalar(tensor *out, dtype type);
status tensor_sparse(tensor *out, int rank, const int64_t *dims, dtype type,
                     dnnl_sparse_encoding_t encoding, int64_t entries, const dtype list_types[2]);
/* `blob` is what tensor_to_blob() wrote. */
status tensor_from_blob(tensor *out, const uint8_t *blob);
/* With a null `blob`, only gives the size. */
status tensor_to_blob(const tensor *t, uint8_t *blob, size_t *size);

enum { MAX_BUFFERS = 3 };
/* That `t` has a buffer number `index`. */
status tensor_check_buffer(const tensor *t, int index);
/* What that buffer holds, as a dense tensor. */
tensor tensor_buffer(const tensor *t, int index);

/* Answers dnnl_memory_desc_query(). Pointers in the answer lead into `t`. */
status tensor_query(const tensor *t, dnnl_query_t what, void *result);

/* "acdb" for dnnl_nhwc, "undef", "any"; null for a value that is no tag. */
const char *format_tag_spelling(dnnl_format_tag_t tag);

/* These two choose layouts. Rows of a 4-bit type start at whole bytes, and so may leave a gap. */

/* Gives `t` a dense plain layout, with its axes in `order`, outermost first. */
void tensor_lay_out(tensor *t, const int *order);
/* Gives `t` a dense layout with the axis order and blocks of `model`, which has the same rank. */
void tensor_lay_out_like(tensor *t, const tensor *model);

bool tensor_equal(const tensor *a, const tensor *b);
bool tensor_same_dims(const tensor *a, const tensor *b);
/* Whether a dimension, a stride or the offset is DNNL_RUNTIME_DIM_VAL. */
bool tensor_has_runtime_values(const tensor *t);
/* The product of the dimensions; 0 for an absent tensor. */
int64_t tensor_elements(const tensor *t);
/* What dnnl_memory_desc_get_size() reports. */
size_t tensor_size(const tensor *t);
/* Bytes from the start of the buffer to the end of the last element, padding included. */
size_t tensor_reach(const tensor *t);
/* The product of the inner blocks of `axis`: 1 if it has none. */
int64_t tensor_axis_block(const tensor *t, int axis);
/* What `index` along `axis` adds to an element's offset. The axes' shares add up. */
int64_t tensor_axis_offset(const tensor *t, int axis, int64_t index);

typedef struct {
    char text[DNNL_MAX_NDIMS * 21 + 1];
} shape_text;
/* "2x3x4", for messages: tensor_shape(t).text */
shape_text tensor_shape(const tensor *t);
