/* What each kind of op takes and gives. */
#pragma once

#include "graph/onednn/op.h"

typedef struct op_call op_call;

/* A port is a letter for its types, which is in lower case if the port is optional:
 *   T  f32, f16 or bf16, the same for each T     F  any of those     N  those, or s32
 *   Q  an integer of 4 or 8 bits, or an f8       Z  those, or s32    I  s32     L  s64
 *   B  boolean     A  any type
 *   S  s32 that gives a shape. A partition cannot have that, since compiling settles shapes.
 * A * repeats the port before it. */
typedef struct {
    dnnl_graph_op_kind_t kind;
    const char *name;
    const char *inputs, *outputs;
    const char *required;                /* attributes */
    void (*trace)(op_call *c);           /* null if it only marks something */
    int64_t variant;                     /* for a function that serves several kinds */
    const char *modes;                   /* the words that the attribute `mode` may be */
    status (*check)(const graph_op *op); /* what the letters cannot say; may be null */
} op_schema;

#define OP(name) KIND(name), #name

/* Each ends with a null name. */
extern const op_schema convolution_schemas[], elementwise_schemas[], movement_schemas[],
    norm_schemas[], pooling_schemas[], product_schemas[], quantization_schemas[];

/* Null for a number that names no kind. */
const op_schema *schema_of(dnnl_graph_op_kind_t kind);
const char *attribute_name(dnnl_graph_op_attr_t name);

#define malformed(...) fail(dnnl_invalid_graph_op, __VA_ARGS__)

status op_check(const graph_op *op);
/* For one that has passed that. */
bool op_is_supported(const graph_op *op);
/* Names the op in the message of a failure. */
status about_op(const graph_op *op, status result);
