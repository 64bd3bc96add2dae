/* Terms that a primitive computes, such as the gradients of windows. Nothing joins their steps. */
#pragma once

#include "graph/terms/term.h"
#include "ops/operation.h"

typedef struct primitive_call {
    const operation_type *type;
    operation_settings settings;
    int output_key, input_keys[2]; /* DNNL_ARG_... */
} primitive_call;

/* The result has the type of `first`. `second` may be null. */
term *term_primitive(const primitive_call *call, shape result, term *first, term *second);
