/* A partition of the Graph API, compiled for one engine and one set of ports. Counted. */
#pragma once

#include "graph/onednn/partition.h"
#include "runtime/model/program.h"

/* The struct behind dnnl_graph_tensor_t. */
typedef struct dnnl_graph_tensor {
    logical_tensor description;
    memory *memory; /* of bytes, and of none if its size is unknown; null for a host scalar */
    int64_t scalar; /* a host scalar's bytes */
} graph_tensor;

typedef enum {
    INPUT_BUFFER,
    INPUT_PARAMETER, /* a host scalar that kernels take by value */
    INPUT_KNOWN,     /* one element, with a program for each value */
    INPUT_CONSTANT,  /* read and prepared once for each buffer, if the cache has room */
} input_role;

typedef struct {
    shared counted;
    partition *partition;
    graph_op *ports;   /* in the caller's order, each with its shape and strides */
    input_role *roles; /* of the inputs */
    model *model;      /* has no nodes; it keeps the programs, their constants and the lock */
    size_t scratch_size;

    size_t constant_size; /* of the constant inputs */
    int cache_generation; /* in which it holds room for those, or 0 */
} compiled_partition;

/* What sets one program of a compiled partition apart from its others. */
typedef struct {
    const void **elements; /* for each input: on the host if the program is for these, else null */
    const int *aliases;    /* as term_request has them */
    bool is_aligned;
} partition_variant;

/* It completes the outputs of `ports`, and keeps a reference. */
status partition_compile(compiled_partition **out, partition *p, graph_op *ports, engine *e);
/* Plans and compiles a variant, and gives a reference. The caller holds the model's lock. */
status partition_program(compiled_partition *c, const partition_variant *v, digest key,
                         program **out);
/* The bytes from a port's first element to the end of its last. */
int64_t port_reach(const logical_tensor *t);

/* There is a tensor for each port. `scratchpad` may be null. */
status partition_execute(compiled_partition *c, stream *s, const graph_tensor *const *inputs,
                         const graph_tensor *const *outputs, const graph_tensor *scratchpad);

/* A line for ONEDNN_VERBOSE. */
void log_partition(const compiled_partition *c, double milliseconds);

/* Of compiled partitions. */
extern cache partition_cache;
void partition_cache_forget(const partition *p);
