/* Terms: what a model's operators become once shapes are known. A term is a tensor, described by
 * how it follows from other terms. Nothing is computed until a result is lowered, and equal terms
 * are one.
 *
 * Terms live as long as their graph. So that operators read as formulas, a constructor that fails
 * does not return: it leaves the nearest terms_try(). */
#pragma once

#include "core/hash.h"
#include "graph/terms/element_type.h"
#include "graph/terms/index_map.h"
#include "ir/step.h"

#include <setjmp.h>

/* Wherever an operand has as many elements as the term, they pair up in row-major order. */
typedef enum {
    TERM_ARGUMENT, /* each run supplies it */
    TERM_DATA,     /* given in advance */
    TERM_FILL,     /* one value throughout */
    TERM_POSITION, /* each element's own */

    TERM_VIEW,    /* (base) */
    TERM_FORMULA, /* (up to three operands) */
    TERM_GATHER,  /* (source, indices) */
    TERM_CONCAT,  /* (parts...) */

    /* The rest are anchors: each needs a step of its own, which views and formulas may join. */
    TERM_REDUCE,    /* (rows) */
    TERM_NORMALIZE, /* (rows) */
    TERM_SCATTER,   /* (base, updates, their positions) */
    TERM_PRODUCT, /* (a [..., M, K], b [..., N, K], packed b, its scales and zero points [group, N])
                   */
    /* (images [N, C, ...], weights [group, output, tap..., input]), or if it is depthwise,
     * (images, weights [1, tap..., C]) */
    TERM_CONVOLUTION,
    TERM_WINDOW,    /* (images) */
    TERM_ATTENTION, /* see attention_operand; those that differ only in their output share a step */
    TERM_RNN,       /* see rnn_operand */
    TERM_PRIMITIVE, /* (its inputs...), for what only a primitive's own lowering computes */
} term_kind;

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_PRODUCT,
    REDUCE_MAX,
    REDUCE_MIN,
    /* These are right wherever the result is finite, though the squares may not be. */
    REDUCE_NORM,
    REDUCE_VARIANCE,
    REDUCE_INVERSE_DEVIATION,
    REDUCE_INVERSE_RMS,
    REDUCTIONS
} reduction;
typedef enum { SOFTMAX, LOG_SOFTMAX, STANDARDIZE, DIVIDE_BY_RMS } row_normalization;
typedef enum { POOL_MAX, POOL_ARGMAX, POOL_MEAN, POOL_MEAN_INSIDE, RESAMPLE_LINEAR } pooling;

/* In oneDNN's shapes and order of gates, for one layer. The result is a vector: the sequence
 * [steps, batch, directions, hidden], and then the last states, each [directions, batch, hidden].
 */
typedef enum {
    RNN_SEQUENCE,
    RNN_WEIGHTS, /* this and the next have their inputs last */
    RNN_RECURRENT_WEIGHTS,
    RNN_BIAS,
    RNN_STATE,
    RNN_CELL_STATE,
    RNN_PEEPHOLES,
    RNN_OPERANDS
} rnn_operand;

/* No member has holes, so that its bytes can be hashed. */
typedef union {
    int64_t argument;
    struct {
        const void *data;   /* row-major, of the stored type; null until it has been fetched */
        const void *origin; /* the front end's, if the device has the elements; or null */
    };
    double fill;
    struct {
        ir_op op;
        dtype rounds_to; /* for IR_CAST, which without it only changes the term's type */
    } formula;
    int64_t concat_axis;
    struct {
        int64_t length;   /* of a row */
        int op;           /* a reduction or a row_normalization */
        float parameter;  /* the p of REDUCE_NORM, or else epsilon */
        int64_t is_rough; /* see reduce_step */
    } rows;
    struct {
        sliding_axis axes[MAX_SPATIAL_RANK];
        int64_t groups, op;
    } window;
    struct {
        int64_t before, after;
        double scale, kept_scale;
        int divides;
        attention_view output;
    } attention;
    struct {
        dnnl_alg_kind_t cell, activation;
        dnnl_rnn_direction_t direction;
    } rnn;
    const struct primitive_call *primitive; /* the term's key stands for it */
} term_parameters;

typedef struct term_graph term_graph;

typedef struct term {
    term_kind kind;
    element_type type;
    shape shape;
    int operand_count;
    struct term **operands; /* an optional one may be null */
    term_parameters p;
    index_map
        map; /* of a view, or from a gather's result to where its index 0 lies in the source */
    struct {
        int64_t length, stride;
    } indexed; /* the axis of a gather's source */

    term_graph *graph;
    int id;             /* higher than those of its operands */
    int view_depth;     /* how many views lie between it and other work */
    digest key;         /* equal for equal constants, in all graphs of one model */
    bool is_constant;   /* it depends on no argument */
    bool is_activation; /* it follows from a product or a norm, so a precision may narrow it */
    bool is_checked;    /* it is among the graph's checks */
    digest description; /* its first key, by which the graph still finds it once it is replaced */
    struct term *next_in_bucket;

    int visit;      /* the last walk that reached it, */
    void *state;    /* and what that walk keeps for it */
    bool is_marked; /* false between walks */
} term;

/* A one-element term that a run must find to be zero. */
typedef struct term_check {
    term *failed;
    const char *message;
    struct term_check *next;
} term_check;

struct term_graph {
    jmp_buf *on_failure;
    status failure;
    struct term_block *blocks;
    term **buckets;
    int count, bucket_count, visits;
    term_check *checks;
    /* Computes a constant term: row-major, and of its stored type. */
    void (*evaluate)(term *t, void *elements);
    /* Gives the elements of a term that is not constant, for as long as the graph lives. */
    const void *(*read)(void *reader, term *t);
    /* Copies those of a TERM_DATA that only a device has. */
    void (*fetch)(void *reader, const term *t, void *elements);
    void *reader;
};

/* A graph starts as zeros, but for its callbacks. */
void terms_free(term_graph *g);
/* Runs `body`, and returns how it ended. */
status terms_try(term_graph *g, void (*body)(void *self), void *self);
/* Leaves terms_try() unless `result` is a success. */
void must(term_graph *g, status result);
_Noreturn void terms_fail(term_graph *g, status result);
#define refuse(g, ...) terms_fail(g, invalid(__VA_ARGS__))
/* Zeroed memory that lasts as long as the graph. */
void *terms_allocate(term_graph *g, int64_t count, size_t size);
#define ALLOCATE(g, type, count) ((type *)terms_allocate(g, count, sizeof(type)))

/* The graph's own copy of a description, which ends with `indexed`. */
term *term_intern(term_graph *g, const term *described);
/* term_intern(g, &(term){TERM_REDUCE, type, shape, OPERANDS(x), ...}) */
#define OPERANDS(...) COUNT(((term *[]){__VA_ARGS__})), ((term *[]){__VA_ARGS__})
void shape_append(term_graph *g, shape *s, int64_t length);

term *term_argument(term_graph *g, int index, element_type type, shape s);
/* The elements must outlast the graph. A null `key` is made from them. */
term *term_data(term_graph *g, element_type type, shape s, const void *elements, const digest *key);
term *term_fill(term_graph *g, element_type type, shape s, double value);
/* A scalar of the type of `like`. */
term *term_number(const term *like, double value);
term *term_positions(term_graph *g, shape s);
/* From now on `t` is this leaf, also for the terms that use it. */
void term_replace(term *t, const term *leaf);

/* The terms that `roots` need, operands first. It passes through those for which `opens` holds,
 * and gives each term in the list a zeroed state of `state_size` bytes. */
term **terms_needed(term_graph *g, term *const *roots, int root_count, bool (*opens)(const term *t),
                    size_t state_size, int *count);

static inline int64_t term_count(const term *t)
{
    return shape_count(&t->shape);
}

/* A negative axis counts from the end. */
static inline int64_t dim(const term *t, int axis)
{
    return t->shape.dims[axis < 0 ? axis + t->shape.rank : axis];
}

static inline bool term_is_leaf(const term *t)
{
    return t->kind < TERM_VIEW;
}
