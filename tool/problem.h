/* A problem is one primitive with its operands and attributes. It belongs to no engine. */
#pragma once

#include "parse/descriptor.h"
#include "parse/words.h"

#include "oneapi/dnnl/dnnl.h"

typedef enum {
    OPTION_DIR,
    OPTION_DT,
    OPTION_SDT,
    OPTION_DDT,
    OPTION_ITER_DT,
    OPTION_BIA_DT,
    OPTION_BIA_MASK,
    OPTION_TAG,
    OPTION_STAG,
    OPTION_WTAG,
    OPTION_DTAG,
    OPTION_MB,
    OPTION_ALG,
    OPTION_ALPHA,
    OPTION_BETA,
    OPTION_AXIS,
    OPTION_FLAGS,
    OPTION_GROUP,
    OPTION_P,
    OPTION_EPS,
    OPTION_DIRECTION,
    OPTION_ACTIVATION,
    OPTION_PEEPHOLE,
    OPTION_PROJECTION,
    OPTION_POST_OPS,
    OPTION_SCALES,
    OPTION_ZERO_POINTS,
    OPTION_FPMATH,
    OPTION_ACCUMULATION,
    OPTION_DROPOUT,
    OPTION_ROUNDING,
    OPTION_COUNT
} option;

extern const char *const option_names[OPTION_COUNT];

/* Bits of primitive_kind.options. */
#define TAKES(name) (1u << OPTION_##name)
#define TAKES_ATTRIBUTES                                                                     \
    (TAKES(POST_OPS) | TAKES(SCALES) | TAKES(ZERO_POINTS) | TAKES(FPMATH) | TAKES(DROPOUT) | \
     TAKES(ROUNDING) | TAKES(ACCUMULATION))
#define TAKES_WEIGHTS \
    (TAKES(DT) | TAKES(BIA_DT) | TAKES(STAG) | TAKES(WTAG) | TAKES(DTAG) | TAKES_ATTRIBUTES)
#define TAKES_CONVERSION (TAKES(SDT) | TAKES(DDT) | TAKES(STAG) | TAKES(DTAG) | TAKES_ATTRIBUTES)

/* A problem as text, wherever it was read. Each option has one value, or "" for its default. */
typedef struct {
    const char *descriptor;
    const char *option[OPTION_COUNT];
} statement;

typedef struct {
    int argument;     /* DNNL_ARG_* */
    const char *role; /* "src", "wei", "dst", ... */
    shape shape;
    dnnl_data_type_t type;
    dnnl_memory_desc_t layout; /* may be `any`, or NULL if the primitive decides it all */
    float constant;            /* the value of every element, or 0 for random data */
    float amplitude;           /* of random data, or 0 for the usual one */
} operand;

typedef struct problem problem;

/* Bits of primitive_kind.goes_backward: BWD_D, BWD_W and BWD_DW. */
enum { BACKWARD_DATA = 1, BACKWARD_WEIGHTS = 2, BACKWARD_BOTH = 4 };

typedef struct {
    const char *name;
    unsigned options;
    /* Adds the operands and sets the parameters. Attributes are read afterwards. */
    bool (*parse)(const statement *s, problem *p);
    dnnl_status_t (*describe)(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out);
    unsigned goes_backward;
    /* If there is one, `describe` always gives the forward pass, which is the hint here. */
    dnnl_status_t (*describe_backward)(const problem *p, dnnl_engine_t engine,
                                       const_dnnl_primitive_desc_t hint,
                                       dnnl_primitive_desc_t *out);
} primitive_kind;

enum {
    MAX_OPERANDS = (MAX_FIELDS + 1) + 2 * MAX_FIELDS + 2 * MAX_FIELDS + 4
}; /* its own, post-ops', scales and zero points, and those of dropout and rounding */

struct problem {
    const primitive_kind *kind;
    char *setup; /* "conv --dt=f16" */
    char *descriptor;
    int origin; /* which word of the command line named it, or its batch file */
    operand *operands;
    int operand_count;
    dnnl_primitive_attr_t attributes;
    dnnl_memory_desc_t before_depthwise; /* what that post-op reads, or NULL */
    double least_tolerance;              /* for a problem that rounds between its own steps */
    double flops;                        /* 0 if its speed is that of the memory */

    char *refusal; /* why a line of a log gives no problem to run, or NULL */
    int64_t logged_calls;
    double logged_seconds; /* of all those calls */

    dnnl_prop_kind_t forward; /* the propagation kind of its forward pass */
    int backward;             /* the propagation kind, or 0 for a forward pass */
    int algorithm;
    int axis;
    int64_t groups;
    unsigned flags;
    float alpha, beta, k;
    int direction, activation;
    window window;
    int channel_mask, weights_channel_mask; /* what per_oc means */
};

const primitive_kind *find_kind(const char *name);

bool problem_parse(const primitive_kind *kind, const statement *s, problem *out);
void problem_free(problem *p);

dnnl_status_t problem_describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out);

/* NULL if the problem has no such argument. A gradient's layout stands in for its tensor's. */
const operand *problem_operand(const problem *p, int argument);
const_dnnl_memory_desc_t problem_layout(const problem *p, int argument);

/* The size of the operands, without padding. */
double problem_bytes(const problem *p);

/* For the kinds' parse functions. */

const char *option_or(const statement *s, option which, const char *fallback);

/* Reads `count` types between ':', or one for all. The default is f32. */
bool parse_types(const char *text, int count, dnnl_data_type_t *out);

bool add_operand(problem *p, int argument, const char *role, shape s, dnnl_data_type_t type,
                 const char *tag);

/* Adds the condition of a selection, with about as many zeros as other values. */
bool add_condition(problem *p, int argument, shape s, dnnl_data_type_t type, const char *tag);

/* These put an argument's gradient beside it, or in its place. They do nothing in a forward pass,
 * or if the problem lacks the argument. */
bool add_gradient(problem *p, int argument);
void turn_into_gradient(problem *p, int argument);

/* Adds the workspace, which may turn out empty, unless the problem is one of inference. */
void add_workspace(problem *p);

/* Adds source, weights, destination and, if the options ask for it, bias; or their gradients. */
bool add_weighted_operands(const statement *s, problem *p, shape source, shape weights, shape bias,
                           shape destination);

/* Adds a source and a destination, by --dt and --tag; or their gradients. */
bool add_ends(const statement *s, problem *p, shape source, shape destination);

/* Adds a source and a destination of one shape, each with its own type and tag. */
bool add_converted_operands(const statement *s, problem *p, const char *default_dtag);

/* Adds the sources of a sum or a concatenation. --sdt and --stag give one value, or one each. */
bool add_sources(const statement *s, problem *p, int count, const shape *shapes);

/* Lists those sources' layouts, and returns how many there are. */
int source_layouts(const problem *p, const_dnnl_memory_desc_t out[MAX_FIELDS]);

/* `s` with size 1 wherever `mask` has no bit. */
shape masked_shape(shape s, int64_t mask);
