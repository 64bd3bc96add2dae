/* Traces a partition over its ports: for the shapes of its outputs, or for a program. */
#include "runtime/partition/specialize.h"

#include "graph/fusion/locations.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"
#include "runtime/constant_folding.h"

int64_t port_reach(const logical_tensor *t)
{
    const index_map m = logical_map(t);
    return shape_count(&m.shape)
               ? bytes_of(element_type_of(t->data_type), map_largest_offset(&m) + 1)
               : 0;
}

static term *input_term(term_graph *g, const logical_tensor *t, int index, const void *elements)
{
    const index_map m = logical_map(t);
    const element_type type = element_type_of(t->data_type);
    const bool is_packed = type_is_packed(type),
               is_dense = map_is_identity(&m) || shape_count(&m.shape) == 0;
    const shape span = is_dense ? m.shape : SHAPE(map_largest_offset(&m) + 1);
    const shape stored = is_packed ? SHAPE(port_reach(t)) : span;
    term *x = elements ? term_data(g, is_packed ? anydnn_u8 : type, stored, elements, NULL)
                       : term_argument(g, index, is_packed ? anydnn_u8 : type, stored);
    x = is_packed ? term_unpack(x, type, span) : x;
    return is_dense ? x : term_strided(x, m);
}

typedef struct {
    term_graph graph;
    compiled_partition *compiled;
    const partition_variant *variant; /* null while shapes are inferred */
    program *program;
} tracing;

static term **trace_ports(tracing *t)
{
    term_graph *g = &t->graph;
    const graph_op *ports = t->compiled->ports;
    term **inputs = ALLOCATE(g, term *, ports->input_count),
         **outputs = ALLOCATE(g, term *, ports->output_count);
    for (int i = 0; i < ports->input_count; i++)
        inputs[i] =
            input_term(g, &ports->inputs[i], i, t->variant ? t->variant->elements[i] : NULL);
    partition_trace(t->compiled->partition, g, ports, inputs, outputs);
    return outputs;
}

/* Convolutions are fastest with the channels last, and most feed another. */
static index_map preferred_layout(const partition *p, const logical_tensor *t, shape s)
{
    for (int i = 0; i < p->op_count && t->layout_type == dnnl_graph_layout_type_any; i++)
        if (p->ops[i]->kind == KIND(convolution) && attr_is(p->ops[i], ATTR(data_format), "NCX") &&
            s.rank == p->ops[i]->inputs[0].ndims)
            return channels_last(s);
    return map_row_major(s);
}

static void settle_outputs(void *self)
{
    tracing *t = self;
    term **outputs = trace_ports(t);
    for (int i = 0; i < t->compiled->ports->output_count; i++) {
        logical_tensor *lt = &t->compiled->ports->outputs[i];
        const shape s = outputs[i]->shape;
        if (!logical_admits(lt, &s))
            terms_fail(&t->graph,
                       fail(dnnl_invalid_shape, "output %zu is %s, and was described otherwise",
                            lt->id, shape_print(&s).text));
        logical_tensor whole = *lt;
        for (int axis = 0; axis < s.rank && lt->ndims == s.rank; axis++)
            whole.dims[axis] = s.dims[axis];
        if (!logical_has_strides(&whole)) {
            const index_map m = preferred_layout(t->compiled->partition, lt, s);
            logical_lay_out(&whole, &m);
        }
        *lt = whole;
    }
}

status infer_outputs(compiled_partition *c)
{
    tracing t = {.graph.evaluate = fold_constant, .compiled = c};
    const status result = terms_try(&t.graph, settle_outputs, &t);
    terms_free(&t.graph);
    return result;
}

static void make_program(void *self)
{
    tracing *t = self;
    term_graph *g = &t->graph;
    const compiled_partition *c = t->compiled;
    const graph_op *ports = c->ports;
    term **results = trace_ports(t);
    index_map *maps = ALLOCATE(g, index_map, ports->output_count);
    for (int i = 0; i < ports->output_count; i++) {
        maps[i] = logical_map(&ports->outputs[i]);
        if (!map_is_identity(&maps[i]) && term_count(results[i]))
            continue;
        /* A reshape at the end would cost a copy after some steps. */
        results[i] =
            type_is_packed(results[i]->type) ? term_pack(results[i]) : term_unshaped(results[i]);
        maps[i] = map_row_major(results[i]->shape);
    }
    bool *by_value = ALLOCATE(g, bool, ports->input_count);
    for (int i = 0; i < ports->input_count; i++)
        by_value[i] = c->roles[i] == INPUT_PARAMETER;
    t->program = program_create(g, c->model->engine->context);
    t->program->result_count = ports->output_count;
    const term_request wanted = {ports->output_count, results, t->variant->aliases,
                                 .result_maps = maps, .by_value = by_value};
    program_compile(t->program, c->model, g, wanted, t->variant->is_aligned);
}

status partition_program(compiled_partition *c, const partition_variant *v, digest key,
                         program **out)
{
    tracing t = {.graph.evaluate = fold_constant, .compiled = c, .variant = v};
    const status result = terms_try(&t.graph, make_program, &t);
    terms_free(&t.graph);
    if (result == dnnl_success)
        *out = cache_add(&c->model->programs, key, t.program, 0);
    release(t.program);
    model_trim(c->model);
    return result;
}
