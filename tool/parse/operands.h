/* What the kinds' parse functions share. */
#pragma once

#include "problem.h"

/* Reads `count` types between ':', or one for all. The default is f32. */
bool parse_types(const char *text, int count, dnnl_data_type_t *out);

/* Reads types that are written with nothing between them, as in u8s8f32. */
bool parse_joined_types(const char *text, int most, dnnl_data_type_t *out, int *count);

/* Reads one shape. --mb replaces its first size, unless that option is 0. */
bool parse_batched_shape(const statement *s, shape *out);

/* Reads --axis, whose default is 1. */
bool parse_axis(const statement *s, const shape *of, problem *p);

bool add_operand(problem *p, int argument, const char *role, shape s, dnnl_data_type_t type,
                 const char *tag);

/* Adds one value, which a GPU's kernels take by value if it is on the host. */
bool add_scalar(problem *p, int argument, const char *role, dnnl_data_type_t type, bool is_on_host);

/* Gives every element of the newest operand this value. Returns true. */
bool fill_newest(problem *p, long double value);

/* Adds the condition of a selection, with about as many zeros as other values. */
bool add_condition(problem *p, int argument, shape s, dnnl_data_type_t type, const char *tag);

/* These put an argument's gradient beside it, or in its place. They do nothing in a forward pass,
 * or if the problem lacks the argument. */
bool add_gradient(problem *p, int argument);
void turn_into_gradient(problem *p, int argument);

/* Adds memory that the primitive alone describes, and that may turn out empty. */
void add_private_memory(problem *p, int argument, const char *role);

/* Adds the workspace, unless the problem is one of inference. */
void add_workspace(problem *p);

/* Adds source, weights, destination and, if the options ask for it, bias; or their gradients. */
bool add_weighted_operands(const statement *s, problem *p, shape source, shape weights, shape bias,
                           shape destination);

/* Adds a source and a destination, by their types and --tag; or their gradients. */
bool add_ends(const statement *s, problem *p, shape source, shape destination);

/* Adds a source and a destination of one shape, each with its own type and tag. */
bool add_converted_operands(const statement *s, problem *p, const char *default_dtag);

/* Adds the operands of a sum or a concatenation. --sdt and --stag give one value, or one each. */
bool add_joined_operands(const statement *s, problem *p, int count, const shape *sources,
                         shape destination);

/* `s` with size 1 wherever `mask` has no bit. */
shape masked_shape(shape s, int64_t mask);

/* `s` with trailing dimensions of size 1, up to `ndims`. */
shape extended_shape(shape s, int ndims);
