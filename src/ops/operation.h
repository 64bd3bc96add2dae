/* What a primitive means: its settings, attributes and arguments. One struct serves them all. */
#pragma once

#include "core/attributes.h"
#include "ir/stages.h"

typedef struct operation operation;

/* What oneDNN's queries can ask of a primitive. Unused fields are zero and the struct has no holes,
 * so its bytes can be hashed. */
typedef struct {
    dnnl_prop_kind_t propagation;
    dnnl_alg_kind_t algorithm, activation;
    dnnl_rnn_direction_t direction;
    unsigned flags;
    int axis;
    float alpha, beta, epsilon, k, p;
    float factors[MAX_SPATIAL_RANK];
    dtype parameter_type, gradient_type; /* of a normalisation's scale and shift */
    int64_t group_size; /* for group normalisation, oneDNN means the number of groups by it */
    int64_t local_size;
    dnnl_dims_t kernel, strides, dilations, padding_l, padding_r;
} operation_settings;

/* The post-ops that a primitive serves. Their operands become arguments after it is resolved. */
enum {
    SERVES_ELTWISE = 1 << 0,
    SERVES_BINARY = 1 << 1,
    SERVES_PRELU = 1 << 2,
    SERVES_SUM = 1 << 3,
    SERVES_RNN_QUANTIZATION = 1 << 8, /* no post-op, but declined like one */
    SERVES_OWN_ATTRIBUTES = 1 << 4,   /* it consists of operations, which see to them */
    SERVES_POST_OPS = SERVES_ELTWISE | SERVES_BINARY | SERVES_PRELU | SERVES_SUM,
    /* Kinds of tensor. resolve() sees them as they were described. */
    SERVES_RUN_TIME_DIMS = 1 << 9,
    SERVES_SPARSE = 1 << 10,
};

/* A bit of operation_type.answers: ANSWERS(alg_kind) | ANSWERS(axis_s32). */
#define ANSWERS(query) (UINT64_C(1) << dnnl_query_##query)

/* One primitive in one direction. */
typedef struct {
    dnnl_primitive_kind_t kind;
    const char *name; /* begins its error messages; no two that take the same arguments share it */
    uint64_t answers; /* the queries that read its settings */
    unsigned serves;
    /* Checks the request, gives each `any` a layout, and adds arguments such as a workspace. */
    status (*resolve)(operation *op);
    status (*lower)(const operation *op, stage_list *l);
    /* The argument that a query such as dnnl_query_src_md means. Null for usual_key(). */
    int (*key_of)(const operation *op, dnnl_query_t what, int index);
    /* Whether lower() should first be tried with ARGUMENT_PACKED weights. May be null. */
    bool (*takes_packed_weights)(const operation *op);
} operation_type;

enum {
    ARGUMENT_INPUT = 0,
    ARGUMENT_OUTPUT = 1 << 0,
    ARGUMENT_OPTIONAL = 1 << 1,  /* in a request: null or a zero descriptor leaves it out */
    ARGUMENT_UNCOUNTED = 1 << 2, /* the number of inputs or outputs leaves it out */
    ARGUMENT_FLAT = 1 << 3,      /* has no descriptor: any dense memory of its type and size does */
    ARGUMENT_UNUSED = 1 << 7,    /* only answers queries */
    ARGUMENT_WAS_ANY = 1 << 8,   /* its layout was left to the library */
    ARGUMENT_SUBTRACTED = 1 << 9, /* zero points that lower() need not know of */
    ARGUMENT_PACKED = 1 << 10,    /* no temporary: the main step is to read it as it is stored */
};

typedef struct {
    int key; /* DNNL_ARG_... */
    unsigned flags;
    const tensor *tensor;
    float weight; /* of a term of a sum */
} requested_argument;

/* What the user asked for, not checked yet. It owns nothing. */
typedef struct {
    const operation_type *type;
    operation_settings settings;
    const requested_argument *arguments;
    int argument_count;
    /* The operation's own parameter struct, if it has one. It must have no holes. */
    const void *details;
    size_t details_size;
} request;

typedef struct {
    int key;
    unsigned flags;
    int slot; /* argument i is slot i + 1 */
    tensor tensor;
    float weight;
} argument;

/* Immutable once made. Every argument has a layout, and an execution must supply each. */
struct operation {
    const operation_type *type;
    operation_settings settings;
    attributes attributes;
    int argument_count;
    argument **arguments;
    void *details;
    size_t details_size;
    layout_preferences layouts; /* of the device */
    int requested_count;        /* the first arguments, which the request named */
    bool has_dynamic_shape;     /* it has run-time dimensions or strides, and cannot be planned */
};

/* Buffer number `index` of a sparse tensor is an argument of its own. */
enum { BUFFER_KEY_STEP = 1 << 24 };
#define BUFFER_KEY(key, index) ((key) + (index)*BUFFER_KEY_STEP)

/* Equal digests give equal operations on one engine, in any process. Here and below, `attr` is not
 * null. */
digest request_digest(const request *r, const attributes *attr);
/* Checks a request and resolves its layouts. A failure leaves nothing to free. */
status operation_create(operation *out, const request *r, const attributes *attr,
                        layout_preferences layouts);
void operation_free(operation *op);

/* Records its stages. With `packs_weights`, one that may_pack_weights() leaves them as they are
 * stored, for a step that not every device has. It may change the arguments, so give it a copy. */
status operation_lower(operation *op, bool packs_weights, stage_list *l);
bool may_pack_weights(const operation *op);

/* Makes `copy` the same operation with arguments of its own, which free_arguments() frees, even
 * after a failure. It borrows all else. */
status copy_arguments(operation *copy, const operation *op);
void free_arguments(operation *op);

/* For resolve(). Arguments that were there before stay where they are. */
status operation_add(operation *op, int key, unsigned flags, const tensor *t);
/* Null if there is none. */
argument *operation_argument(const operation *op, int key);
/* Whether it is an output that is not empty. */
bool is_written(const argument *a);
/* &no_tensor if there is none. */
const tensor *operation_tensor(const operation *op, int key);

/* Answers dnnl_query_src_md to dnnl_query_exec_arg_md, except for the scratchpad. Null for a query
 * that has no answer, not even a zero descriptor. */
const tensor *operation_query_tensor(const operation *op, dnnl_query_t what, int index);
/* Answers the queries about the kind, the settings and the numbers of inputs and outputs, and
 * declines the rest. Pointers in the answer lead into `op`. */
status operation_query(const operation *op, dnnl_query_t what, void *result);
int usual_key(const operation *op, dnnl_query_t what, int index);
