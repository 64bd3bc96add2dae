/* One call of one primitive, as plain data that belongs to no library and no engine. */
#pragma once

#include "support/library.h"
#include "support/random.h"

#include <stdio.h>

enum { MAX_OPERANDS = 24, MAX_POST_OPS = 4, MAX_SPATIAL = 3 };

/* Values are drawn evenly from [low, high], in multiples of `step` unless that is 0. */
typedef struct {
    double low, high, step;
} value_range;

typedef struct {
    dnnl_format_tag_t tag; /* where undefined, the strides; where those are all 0, row-major */
    dnnl_dims_t strides;
    dnnl_dims_t before, after; /* a sub-memory's margins within its parent */
    bool
        is_far_apart; /* its elements span gigabytes; reorders copy it from and to guarded memory */
} layout;

typedef struct {
    int key; /* the execution argument */
    dnnl_data_type_t type;
    int rank;
    dnnl_dims_t dims;
    layout layout;
    dnnl_format_tag_t plainest_tag; /* where oneDNN does not take row-major */
    value_range values; /* of an output: what it holds beforehand, for the sum post-op */
    int mask;           /* of scales and of PReLU weights */
    bool is_output;
    bool accumulates;     /* an output that is added to */
    bool layout_is_fixed; /* by the API, since no descriptor tells the primitive about it */
    bool in_place;        /* an input that lives in the memory of problem_result() */
    bool on_host;         /* on the CPU engine, whichever engine runs the primitive */
    bool ends_page;       /* on the host, before memory that cannot be read */
    bool misaligned;      /* its address is a multiple of its element's size and no more */
} operand;

/* A post-op. Its tensors are among the problem's operands. */
typedef struct {
    dnnl_primitive_kind_t kind;
    dnnl_alg_kind_t algorithm;
    float alpha, beta; /* alpha is also the scale of a sum */
} post_op;

typedef struct {
    int rank;
    dnnl_dims_t kernel, strides, dilations, pad_before, pad_after;
} sliding_window;

typedef struct {
    const struct family *family;
    uint64_t seed; /* with the family and the number, it gives this problem again */
    int number;
    dnnl_prop_kind_t propagation;
    dnnl_alg_kind_t algorithm;
    float alpha, beta;
    float epsilon; /* also the k of LRN */
    unsigned flags;
    int axis;
    int64_t size; /* the number of groups, or the size of a group or a neighbourhood */
    sliding_window window;
    int operand_count, post_op_count;
    operand operands[MAX_OPERANDS];
    post_op post_ops[MAX_POST_OPS];
    dnnl_fpmath_mode_t fpmath;
    struct {
        dnnl_alg_kind_t cell; /* the problem's algorithm is a vanilla cell's activation */
        dnnl_rnn_direction_t direction;
    } rnn;
    bool user_scratchpad;
    bool dyadic; /* the values have so few bits that f32 sums and products of them are exact */
} problem;

/* Each operand's values in row-major order, whatever its layout. Null where there are none. */
typedef struct {
    double *of[MAX_OPERANDS];
} contents;

/* Null if the problem has none. Like strchr(), it serves constant and changing problems alike. */
operand *problem_operand(const problem *p, int key);
/* The first output, in whose memory an input may live. */
operand *problem_result(const problem *p);
/* Adds a row-major operand. The destination is an output, and so is every gradient but DIFF_DST. */
operand *problem_add(problem *p, int key, dnnl_data_type_t type, int rank, const int64_t *dims);
bool problem_is_backward(const problem *p);
bool problem_has_sum(const problem *p);
/* The seeded values of the inputs, each one that its type holds. */
contents problem_inputs(const problem *p);
/* The same mathematics at its plainest: row-major, f32 results, nothing in place. */
problem problem_simplified(const problem *p);
void problem_print(const problem *p, FILE *out);

int64_t operand_elements(const operand *o);
bool operand_is_part(const operand *o);
/* The key of the tensor `key` of post-op number `index`. */
int post_op_key(int index, int key);

typedef struct {
    char text[128];
} label;
label argument_name(int key);
label dims_text(int rank, const int64_t *dims, char separator);

void contents_free(contents *c);
/* Zeroed. A test that runs out of host memory stops. */
void *allocate(size_t count, size_t size);
