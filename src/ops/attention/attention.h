/* Fused attention and its gradients. */
#pragma once

#include "lower/lowering.h"
#include "ops/operation.h"

/* The details of both directions. */
typedef struct {
    double scale;
    int64_t keys_before, keys_after; /* that a query sees, or ANYDNN_ALL_KEYS */
} attention_parameters;

extern const operation_type attention_forward, attention_backward;

/* Scratch memory for ATTENTION_STATISTICS. */
operand attention_statistics(stage_list *l, const attention_step *a);
