/* How a dnnl_*_primitive_desc_create() function states its request. */
#pragma once

#include "oneapi/dnnl/dnnl.h"
#include "runtime/primitive_desc.h"

/* clang-format off */
#define INPUT(name, desc) {DNNL_ARG_##name, ARGUMENT_INPUT, desc}
#define OUTPUT(name, desc) {DNNL_ARG_##name, ARGUMENT_OUTPUT, desc}
#define OPTIONAL_INPUT(name, desc) {DNNL_ARG_##name, ARGUMENT_INPUT | ARGUMENT_OPTIONAL, desc}
#define OPTIONAL_OUTPUT(name, desc) {DNNL_ARG_##name, ARGUMENT_OUTPUT | ARGUMENT_OPTIONAL, desc}
/* clang-format on */

/* The last members of a request: ARGUMENTS(INPUT(SRC, src_desc), OUTPUT(DST, dst_desc)) */
#define ARGUMENTS(...)                                      \
    .arguments = (const requested_argument[]){__VA_ARGS__}, \
    .argument_count = COUNT(((const requested_argument[]){__VA_ARGS__}))

/* Copies an entry for each spatial axis of `image`, which may be null. */
void copy_spatial(int64_t *to, const int64_t *from, const tensor *image);
/* Null dilations are zeros, and a null `padding_r` equals `padding_l`. */
status request_window(request *r, const tensor *image, const int64_t *strides,
                      const int64_t *dilations, const int64_t *padding_l, const int64_t *padding_r);

/* An argument of the forward primitive, or &no_tensor. */
const tensor *hinted(const_dnnl_primitive_desc_t hint, int key);
/* A gradient that is `any` gets the layout of the forward destination. Null gives no_tensor. */
tensor like_hinted_dst(const tensor *diff_dst, const_dnnl_primitive_desc_t hint);
