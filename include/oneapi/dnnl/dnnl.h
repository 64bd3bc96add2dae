/// @file
/// oneDNN's C API.
///
/// A function that makes an object writes it to its first argument, and the caller frees it with
/// the matching destroy function, which accepts NULL. Descriptors and attributes are copied by the
/// calls that take them.
///
/// Each *_primitive_desc_create() function checks an operation and picks the best implementation of
/// it on an engine. NULL attributes mean the defaults. A tensor described with #dnnl_format_tag_any
/// gets the layout that suits the implementation: ask for it with dnnl_primitive_desc_query_md().
/// An optional tensor is left out with NULL or an empty descriptor. In a backward pass, diff_x is
/// the gradient of x, and hint_fwd_pd describes the forward pass.
///
/// A valid request that the engine does not serve gives #dnnl_unimplemented.

#ifndef ONEAPI_DNNL_DNNL_H
#define ONEAPI_DNNL_DNNL_H

#include "oneapi/dnnl/dnnl_attributes.h"
#include "oneapi/dnnl/dnnl_common.h"
#include "oneapi/dnnl/dnnl_convolution.h"
#include "oneapi/dnnl/dnnl_elementwise.h"
#include "oneapi/dnnl/dnnl_matmul.h"
#include "oneapi/dnnl/dnnl_memory.h"
#include "oneapi/dnnl/dnnl_normalization.h"
#include "oneapi/dnnl/dnnl_post_ops.h"
#include "oneapi/dnnl/dnnl_primitive.h"
#include "oneapi/dnnl/dnnl_rnn.h"
#include "oneapi/dnnl/dnnl_settings.h"

#endif
