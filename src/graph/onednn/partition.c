#include "graph/onednn/partition.h"

#include "core/heap.h"
#include "graph/onednn/schema.h"

#include <stdlib.h>

static void destroy_partition(void *self)
{
    partition *p = self;
    for (int i = 0; i < p->op_count; i++)
        release(p->ops[i]);
    free((void *)p->ops);
    release(p->ports);
    free(p);
}

status partition_create(partition **out, dnnl_engine_kind_t kind, dnnl_fpmath_mode_t mode)
{
    /* oneDNN's start there too, away from the ids that callers give their ops. */
    static atomic_size_t next_id = 100000;
    partition *p = calloc(1, sizeof *p);
    if (!p)
        return out_of_memory();
    shared_init(&p->counted, destroy_partition);
    p->id = next_id++;
    p->engine_kind = kind;
    p->fpmath_mode = mode;
    p->is_supported = true;
    const status result = op_create(&p->ports, p->id, KIND(wildcard), "");
    if (result == dnnl_success)
        *out = p;
    else
        release(p);
    return result;
}

status partition_add_op(partition *p, graph_op *op)
{
    graph_op **added = APPEND(p->ops, p->op_count);
    if (!added)
        return out_of_memory();
    *added = retain(op);
    p->is_supported &= op_is_supported(op) || (op->kind == KIND(end) && p->op_count > 1);
    return dnnl_success;
}

/* The first op from `start` on that reads the tensor, or -1. */
static int first_reader(const partition *p, int start, size_t id)
{
    for (int i = start; i < p->op_count; i++)
        if (logical_find(p->ops[i]->inputs, p->ops[i]->input_count, id) >= 0)
            return i;
    return -1;
}

static bool leads_to_softmax(const partition *p, int start, size_t id, int steps)
{
    for (int i = first_reader(p, start, id); i >= 0 && steps; i = first_reader(p, i + 1, id)) {
        const dnnl_graph_op_kind_t kind = p->ops[i]->kind;
        const size_t result = kind == KIND(end) ? id : p->ops[i]->outputs[0].id;
        const bool passes = kind == KIND(multiply) || kind == KIND(divide) || kind == KIND(add) ||
                            kind == KIND(subtract) || kind == KIND(greater_equal) ||
                            kind == KIND(select);
        if (kind == KIND(softmax) || kind == KIND(exp)
                ? first_reader(p, i + 1, result) >= 0
                : passes && leads_to_softmax(p, i + 1, result, steps - 1))
            return true;
    }
    return false;
}

/* Fused attention reads its scale in the kernel. */
static bool only_scales(const partition *p, size_t id)
{
    for (int i = first_reader(p, 0, id); i >= 0; i = first_reader(p, i + 1, id))
        if ((p->ops[i]->kind != KIND(multiply) && p->ops[i]->kind != KIND(divide)) ||
            p->ops[i]->inputs[0].id == id)
            return false;
    return true;
}

bool partition_shapes_scores(const partition *p, size_t id)
{
    enum { MOST_STEPS = 6 };
    int products = 0;
    for (int i = 0; i < p->op_count; i++)
        products += p->ops[i]->kind == KIND(matmul);
    return products >= 2 && !only_scales(p, id) && leads_to_softmax(p, 0, id, MOST_STEPS);
}

bool partition_only_seeds(const partition *p, size_t id)
{
    for (int i = first_reader(p, 0, id); i >= 0; i = first_reader(p, i + 1, id))
        if (p->ops[i]->kind != KIND(dropout) ||
            (p->ops[i]->inputs[1].id != id && p->ops[i]->inputs[2].id != id))
            return false;
    return true;
}
