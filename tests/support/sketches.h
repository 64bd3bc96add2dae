/* Seeded graphs, which between them have every kind of op that can be compiled. */
#pragma once

#include "support/sketch.h"

typedef struct {
    const char *name;
    void (*draw)(sketch *s, int number); /* numbers from 0 go through its kinds of op */
    int kinds;
    bool is_pattern; /* of oneDNN's manual, and so one partition */
    double tolerance;
} sketch_family;

/* It ends with a null name. */
extern const sketch_family sketch_families[];

typedef enum { NO_MASK, ADDED_MASK, SELECTED_MASK, CAUSAL_MASK, MASK_KINDS } mask_kind;
/* Each mask, with and without grouped queries; for inference, for training, and going backward. */
enum { ATTENTION_KINDS = MASK_KINDS * 2 * 3 };
void sketch_attention(sketch *s, dnnl_data_type_t type, int kind, int64_t length, float dropout);
