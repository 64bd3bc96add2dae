/* Checks the ports that a caller compiles for, and keeps what was compiled. */
#include "core/heap.h"
#include "runtime/partition/constant_cache.h"
#include "runtime/partition/specialize.h"

#include <stdlib.h>

cache partition_cache = {.capacity = 1024};

static bool is_of(const void *compiled, const void *p)
{
    return ((const compiled_partition *)compiled)->partition == p;
}

void partition_cache_forget(const partition *p)
{
    cache_drop(&partition_cache, is_of, p);
}

static void destroy_compiled(void *self)
{
    compiled_partition *c = self;
    if (c->model) {
        constant_cache_leave(c);
        model_destroy(c->model);
    }
    release(c->ports);
    release(c->partition);
    free(c->roles);
    free(c);
}

/* That `given` has each of `declared`, with its type. */
static status check_given(const char *role, const logical_tensor *declared, int count,
                          const logical_tensor *given, int given_count)
{
    for (int i = 0; i < count; i++) {
        const int at = logical_find(given, given_count, declared[i].id);
        if (at < 0)
            return invalid("the partition's %s %zu is not given", role, declared[i].id);
        if (given[at].data_type != declared[i].data_type)
            return fail(dnnl_invalid_data_type, "%s %zu is %s in the graph, not %s", role,
                        declared[i].id, dtype_name(declared[i].data_type),
                        dtype_name(given[at].data_type));
    }
    return dnnl_success;
}

static status check_input(logical_tensor *t)
{
    if (t->property == dnnl_graph_tensor_property_host_scalar && t->ndims != 0)
        return invalid("input %zu is a host scalar, and must have no axes", t->id);
    if (!logical_has_shape(t))
        return invalid("the shape of input %zu is not known", t->id);
    const shape s = logical_shape(t);
    TRY(shape_check(&s));
    if (t->ndims == 0 || t->layout_type == dnnl_graph_layout_type_any) {
        const index_map dense = map_row_major(s);
        logical_lay_out(t, &dense);
    }
    if (!element_type_of(t->data_type))
        return fail(dnnl_invalid_data_type, "input %zu cannot be %s", t->id,
                    dtype_name(t->data_type));
    size_t size;
    return logical_size(t, &size);
}

static status check_ports(const partition *p, graph_op *ports)
{
    const graph_op *own = p->ports;
    TRY(check_given("input", own->inputs, own->input_count, ports->inputs, ports->input_count));
    TRY(check_given("output", own->outputs, own->output_count, ports->outputs,
                    ports->output_count));
    if (ports->output_count != own->output_count)
        return invalid("the partition has %d outputs, not %d", own->output_count,
                       ports->output_count);
    for (int i = 0; i < ports->input_count; i++)
        TRY(check_input(&ports->inputs[i]));
    for (int i = 0; i < ports->output_count; i++)
        if (ports->outputs[i].layout_type == dnnl_graph_layout_type_opaque)
            return invalid("output %zu has an opaque layout, which is not anydnn's",
                           ports->outputs[i].id);
    return dnnl_success;
}

static status check_output(const logical_tensor *t)
{
    size_t size;
    TRY(logical_size(t, &size));
    const index_map m = logical_map(t);
    if (size && map_broadcasts(&m))
        return invalid("output %zu has a stride of 0", t->id);
    if (size && dtype_bits(t->data_type) < 8 && !map_is_identity(&m))
        return decline("output %zu has 4 bits, and must be row-major", t->id);
    return dnnl_success;
}

static input_role role_of(const partition *p, const logical_tensor *t)
{
    const shape s = logical_shape(t);
    if (t->property == dnnl_graph_tensor_property_host_scalar)
        return partition_only_seeds(p, t->id) ? INPUT_PARAMETER : INPUT_KNOWN;
    if (shape_count(&s) == 1 && partition_shapes_scores(p, t->id))
        return INPUT_KNOWN;
    return t->property == dnnl_graph_tensor_property_constant && shape_count(&s) ? INPUT_CONSTANT
                                                                                 : INPUT_BUFFER;
}

static status prepare(compiled_partition *c, engine *e)
{
    const graph_op *ports = c->ports;
    const bool is_strict = c->partition->fpmath_mode == dnnl_fpmath_mode_strict;
    TRY(model_create(&c->model, e, is_strict ? anydnn_precision_model : anydnn_precision_tf32));
    if (!(c->roles = calloc(ports->input_count + 1, sizeof *c->roles)))
        return out_of_memory();
    TRY(infer_outputs(c));
    for (int i = 0; i < ports->output_count; i++)
        TRY(check_output(&ports->outputs[i]));
    bool needs_values = false;
    NEW_ARRAY(const void *, elements, ports->input_count);
    for (int i = 0; i < ports->input_count; i++) {
        elements[i] = NULL;
        c->roles[i] = role_of(c->partition, &ports->inputs[i]);
        needs_values |= c->roles[i] == INPUT_KNOWN;
        c->constant_size += c->roles[i] == INPUT_CONSTANT ? port_reach(&ports->inputs[i]) : 0;
    }
    if (needs_values || (c->constant_size && constant_cache_capacity(e->kind)))
        return dnnl_success;
    program *usual;
    TRY(partition_program(c, &(partition_variant){elements, NULL, true}, (digest){0}, &usual));
    c->scratch_size = usual->plan.scratch_size;
    release(usual);
    return dnnl_success;
}

static void digest_ports(digest *key, const logical_tensor *ports, int count)
{
    for (const logical_tensor *t = ports; t < ports + count; t++) {
        const int64_t header[] = {(int64_t)t->id, t->ndims, t->data_type, t->property,
                                  t->layout_type};
        const size_t size = t->ndims > 0 ? t->ndims * sizeof *t->dims : 0;
        digest_add(key, header, sizeof header);
        digest_add(key, t->dims, size);
        digest_add(key, t->layout.strides,
                   t->layout_type == dnnl_graph_layout_type_strided ? size : 0);
    }
}

status partition_compile(compiled_partition **out, partition *p, graph_op *ports, engine *e)
{
    if (!p->is_supported)
        return invalid("the partition is not supported");
    if (p->engine_kind != dnnl_any_engine && e->kind != p->engine_kind)
        return invalid("the partition is for another kind of engine");
    TRY(check_ports(p, ports));
    digest key = {p->id, (uintptr_t)e};
    digest_ports(&key, ports->inputs, ports->input_count);
    digest_ports(&key, ports->outputs, ports->output_count);
    if ((*out = cache_find(&partition_cache, key)))
        return dnnl_success;
    compiled_partition *c = calloc(1, sizeof *c);
    if (!c)
        return out_of_memory();
    shared_init(&c->counted, destroy_compiled);
    c->partition = retain(p);
    c->ports = retain(ports);
    const status result = prepare(c, e);
    if (result == dnnl_success)
        *out = e->is_adopted ? retain(c) : cache_add(&partition_cache, key, c, 0);
    release(c);
    return result;
}
