/* The struct behind dnnl_graph_partition_t. Counted, and it never changes once it is given out. */
#pragma once

#include "graph/onednn/op.h"
#include "graph/terms/term.h"

typedef struct dnnl_graph_partition {
    shared counted;
    size_t id;
    dnnl_engine_kind_t engine_kind;
    dnnl_fpmath_mode_t fpmath_mode;
    bool is_supported;
    int op_count;
    graph_op **ops;  /* producers first */
    graph_op *ports; /* the whole as one op, which has only inputs and outputs */
} partition;

status partition_create(partition **out, dnnl_engine_kind_t kind, dnnl_fpmath_mode_t mode);
status partition_add_op(partition *p, graph_op *op);

/* Whether this input goes into the scores of an attention, after their product. The fused step
 * needs to know what its mask hides. */
bool partition_shapes_scores(const partition *p, size_t id);
/* Whether it is only a seed or an offset of random numbers, and so is new in each execution. */
bool partition_only_seeds(const partition *p, size_t id);

/* From a term for each input of `ports` to one for each output, with the types that it has there.
 */
void partition_trace(const partition *p, term_graph *g, const graph_op *ports, term *const *inputs,
                     term **outputs);
