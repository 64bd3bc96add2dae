/* A problem is one primitive with its operands and attributes. It belongs to no engine. */
#pragma once

#include "parse/descriptor.h"
#include "parse/options.h"

#include "oneapi/dnnl/dnnl.h"

typedef struct {
    int argument;     /* DNNL_ARG_* */
    const char *role; /* "src", "wei", "dst", ... */
    shape shape;
    dnnl_data_type_t type;
    dnnl_memory_desc_t layout;   /* may be `any`, or NULL if the primitive decides it all */
    dnnl_memory_desc_t declared; /* the same with run-time dimensions, or NULL */
    int overwrites;              /* the argument whose memory it shares, or 0 */
    bool is_on_host;             /* whatever the engine */
    bool is_constant;            /* or else its data is random */
    long double constant;        /* wide enough for a 64-bit seed */
    float amplitude;             /* of random data, or 0 for the usual one */
} operand;

typedef struct problem problem;

/* Bits of primitive_kind.goes_backward: BWD_D, BWD_W and BWD_DW. */
enum { BACKWARD_DATA = 1, BACKWARD_WEIGHTS = 2, BACKWARD_BOTH = 4 };

typedef struct {
    const char *name;
    dnnl_primitive_kind_t kind;
    uint64_t options;
    const char *default_direction; /* NULL for a primitive that has no directions */
    unsigned goes_backward;
    /* If there is one, it says whether benchdnn leaves this statement out of a list in silence. */
    bool (*is_left_out)(const statement *s);
    /* Adds the operands and sets the parameters. Attributes are read afterwards. */
    bool (*parse)(const statement *s, problem *p);
} primitive_kind;

/* Its own; two for a post-op; scales, zero points and reductions; and a few scalars. */
enum { MAX_OPERANDS = (1 + 2 + 3) * MAX_FIELDS + 8 };

/* Chooses implementations by parts of their names. */
typedef struct {
    char *parts; /* between ',', or NULL to choose all */
    bool rejects;
} name_filter;

struct problem {
    const primitive_kind *kind;
    char *setup; /* "conv --dt=f16" */
    char *descriptor;
    int origin; /* which word of the command line named it, or its batch file */
    name_filter filter;
    operand *operands;
    int operand_count;
    dnnl_primitive_attr_t attributes;
    dnnl_memory_desc_t before_depthwise; /* what that post-op reads, or NULL */
    double least_tolerance;              /* for a problem that rounds between its own steps */
    double flops;                        /* 0 if its speed is that of the memory */

    char *refusal;   /* why there is nothing to run, or NULL */
    bool is_skipped; /* that is no failure, since the options contradict each other */
    int64_t logged_calls;
    double logged_seconds; /* of all those calls */
    bool overlaps_others;  /* the log may count that time on other lines too */

    dnnl_prop_kind_t forward; /* the propagation kind of its forward pass */
    int backward;             /* the propagation kind, or 0 for a forward pass */
    bool implies_bias;        /* as FWD_B and BWD_WB do */

    /* These mean what they do in a recipe. */
    int algorithm, cell, direction, axis;
    int64_t groups; /* its size */
    unsigned flags;
    float alpha, beta, epsilon;
    float *factors;
    dnnl_data_type_t scale_type;
    window window;
};

const primitive_kind *find_kind(const char *name);
bool kind_takes(const primitive_kind *kind, option which);

/* On failure, last_error_kind() tells a mistake from a problem that cannot be run. */
bool problem_parse(const primitive_kind *kind, const statement *s, problem *out);

/* A problem that has only its text, for a listing or for a refusal. */
problem problem_named(const primitive_kind *kind, const statement *s);

void problem_free(problem *p);

dnnl_status_t problem_describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out);

/* NULL if the problem has no such argument. */
operand *problem_operand(const problem *p, int argument);

/* In these, a gradient stands in for its tensor. The layout is the one that the primitive is told.
 */
operand *problem_tensor(const problem *p, int argument);
const_dnnl_memory_desc_t problem_layout(const problem *p, int argument);

/* Where the operand lives, if its problem runs on `engine`. */
dnnl_engine_t operand_engine(const operand *o, dnnl_engine_t engine);

/* The size of the operands, without padding. */
double problem_bytes(const problem *p);

/* The logged time of one call, or 0. */
double logged_microseconds(const problem *p);
