/* The primitive that computes a user's expression. Its details are a list of terms. */
#pragma once

#include "ops/operation.h"

typedef enum { TERM_LOAD, TERM_CONSTANT, TERM_ELTWISE, TERM_BINARY, TERM_STORE } term_kind;

/* Unused fields are zero. */
typedef struct {
    term_kind kind;
    int key; /* of the argument that is loaded or stored */
    dnnl_alg_kind_t algorithm;
    int operands[3];   /* earlier terms */
    float alpha, beta; /* alpha is also a constant's value */
} term;

enum {
    MAX_TERM_VALUES = 64,
    MAX_TERM_TENSORS = 16,
    MAX_TERMS = MAX_TERM_VALUES + MAX_TERM_TENSORS
};

extern const operation_type custom_operation;
