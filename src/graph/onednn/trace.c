/* Turns the ops of a partition into terms. */
#include "graph/onednn/call.h"
#include "graph/onednn/partition.h"
#include "graph/terms/patterns.h"

#include <math.h>

typedef struct {
    size_t id;
    term *term;
    const graph_op *producer; /* null for an input */
} traced_value;

typedef struct {
    traced_value *values;
    int count;
} value_table;

/* The latest come first, since most are read at once. */
static traced_value *value_of(const value_table *table, size_t id)
{
    int i = table->count - 1;
    while (i > 0 && table->values[i].id != id)
        i--;
    return &table->values[i];
}

static void trace_call(void *self)
{
    op_call *c = self;
    schema_of(c->op->kind)->trace(c);
}

/* A narrow real is rounded where it is stored. Within a kernel it keeps its precision. */
static term *with_type(term *t, dtype type)
{
    return term_retype(t, element_type_of(type));
}

/* If a product has become attention, the softmax before it need not see the scores either. */
static void take_statistics_from_step(const value_table *table, const graph_op *product,
                                      const term *t)
{
    const graph_op *op = value_of(table, product->inputs[0].id)->producer;
    while (op && (op->kind == KIND(type_cast) || op->kind == KIND(dropout)))
        op = value_of(table, op->inputs[0].id)->producer;
    if (t->kind != TERM_ATTENTION || !op || op->kind != KIND(softmax) || op->output_count < 2)
        return;
    term **statistics = &value_of(table, op->outputs[1].id)->term;
    const double if_empty = attr_is(op, ATTR(mode), "inf_as_zero") ? 0 : -INFINITY;
    if (term_count(*statistics) == term_count(t) / dim(t, 3))
        *statistics =
            term_reshape(term_retype(attention_logsumexp(t, if_empty), (*statistics)->type),
                         (*statistics)->shape);
}

void partition_trace(const partition *p, term_graph *g, const graph_op *ports, term *const *inputs,
                     term **outputs)
{
    value_table table = {
        ALLOCATE(g, traced_value, ports->input_count + p->op_count * MOST_FIXED_PORTS)};
    for (int i = ports->input_count - 1; i >= 0; i--)
        table.values[table.count++] = (traced_value){ports->inputs[i].id, inputs[i]};
    for (int i = 0; i < p->op_count; i++) {
        const graph_op *op = p->ops[i];
        if (op->kind == KIND(end))
            continue;
        const int port = logical_find(ports->outputs, ports->output_count, op->outputs[0].id);
        op_call c = {g, op, (int)schema_of(op->kind)->variant,
                     ALLOCATE(g, term *, op->input_count + MOST_FIXED_PORTS),
                     .result = port < 0 ? &op->outputs[0] : &ports->outputs[port]};
        for (int k = 0; k < op->input_count; k++)
            c.in[k] = value_of(&table, op->inputs[k].id)->term;
        const status result = terms_try(g, trace_call, &c);
        must(g, about_op(op, result == dnnl_invalid_arguments ? dnnl_invalid_shape : result));
        for (int k = 0; k < op->output_count; k++)
            table.values[table.count++] = (traced_value){
                op->outputs[k].id, with_type(c.out[k], op->outputs[k].data_type), op};
        if (op->kind == KIND(matmul))
            take_statistics_from_step(&table, op, term_unshaped(c.out[0]));
    }
    for (int i = 0; i < ports->output_count; i++)
        outputs[i] = value_of(&table, ports->outputs[i].id)->term;
    if (ports->output_count == 3)
        recognize_attention_gradients(outputs);
}
