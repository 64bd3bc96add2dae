/* What resolve() functions share: checks that name their cause, and layouts for `any`. */
#pragma once

#include "ops/operation.h"

typedef struct {
    char text[64];
} role_text;
/* "the source", for messages: role_of(DNNL_ARG_SRC).text */
role_text role_of(int key);

/* That the numbers among its settings and attributes have a meaning. oneDNN's setters take them. */
status check_values(const operation *op);

/* Checks of an argument pass when it is absent. */
status check_forward(const operation *op);
status check_algorithm_among(const operation *op, const dnnl_alg_kind_t *choices, int count);
/* check_algorithm(op, dnnl_softmax_accurate, dnnl_softmax_log) */
#define check_algorithm(op, ...)                                      \
    check_algorithm_among(op, (const dnnl_alg_kind_t[]){__VA_ARGS__}, \
                          COUNT(((const dnnl_alg_kind_t[]){__VA_ARGS__})))
/* That the settings' axis is one of the argument's. */
status check_axis(const operation *op, int key);
/* That the argument is not `any`. */
status check_layout(const operation *op, int key);
status check_rank(const operation *op, int key, int lowest, int highest);
status check_dims(const operation *op, int key, int rank, const int64_t *dims);
status check_same_dims(const operation *op, int key, int model);
/* That each axis is as long as the model's, or has length 1. */
status check_broadcast(const operation *op, int key, int model);

/* Each leaves an argument alone that is absent or has a layout. */
void choose_order(operation *op, int key, const int *order);
void choose_row_major(operation *op, int key);
/* Row-major, but with `axis` innermost: 1 gives channels-last. */
void choose_innermost(operation *op, int key, int axis);
/* The model's layout, without the blocks if they would pad a broadcast axis. */
void choose_like(operation *op, int key, int model);
/* Checks that an argument has the model's dimensions, and chooses a layout like the model's. */
status resolve_twin(operation *op, int key, int model);
/* The same for both gradients and the source, any of which may be `any`. */
status resolve_gradients_like_source(operation *op);
