#include "support/sketch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef dnnl_graph_logical_tensor_t logical_tensor;

enum { LARGEST = 1 << 20 }; /* elements of a tensor that is run */

/* Nothing more is called after a failure. */
#define CALL(s, function, ...) \
    ((s)->status = (s)->status ? (s)->status : (s)->device->lib->function(__VA_ARGS__))

void sketch_begin(sketch *s, const device *d, int seed)
{
    *s = (sketch){d, rng_branch((rng){18}, seed)};
    CALL(s, graph_graph_create, &s->graph, d->index ? dnnl_gpu : dnnl_cpu);
}

void sketch_free(sketch *s)
{
    const library *lib = s->device->lib;
    for (int i = 0; i < s->tensor_count; i++) {
        lib->graph_tensor_destroy(s->tensors[i].tensor);
        lib->memory_destroy(s->tensors[i].memory);
        free(s->tensors[i].values);
    }
    lib->graph_op_destroy(s->op);
    lib->graph_graph_destroy(s->graph);
}

/* Dense, with the axes in a random order that depends only on the tensor's number. */
static void shuffle_layout(const sketch *s, logical_tensor *t)
{
    rng r = rng_branch(s->random, t->id);
    int order[DNNL_MAX_NDIMS] = {0};
    for (int i = 0; i < t->ndims; i++) {
        const int other = (int)rng_between(&r, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
    for (int64_t i = 0, stride = 1; i < t->ndims; stride *= t->dims[order[i++]])
        t->layout.strides[order[i]] = stride;
}

static dnnl_data_type_t narrowed(const sketch *s, dnnl_data_type_t type)
{
    return type == dnnl_f32 && s->narrow_type ? s->narrow_type : type;
}

int sketch_input(sketch *s, dnnl_data_type_t type, numbers dims, float low, float high)
{
    sketched_tensor *t = &s->tensors[s->tensor_count];
    *t = (sketched_tensor){.low = low, .high = high};
    CALL(s, graph_logical_tensor_init_with_dims, &t->description, s->tensor_count,
         narrowed(s, type), dims.count, dims.at, dnnl_graph_layout_type_strided,
         dnnl_graph_tensor_property_variable);
    if (s->shuffles_layouts && type != dnnl_u4 && type != dnnl_s4)
        shuffle_layout(s, &t->description);
    return s->tensor_count++;
}

int sketch_host_scalar(sketch *s, dnnl_data_type_t type, float value)
{
    const int number = sketch_input(s, type, (numbers){0}, value, value);
    sketched_tensor *t = &s->tensors[number];
    t->description.data_type = type;
    t->description.property = dnnl_graph_tensor_property_host_scalar;
    union {
        float f32;
        int64_t s64;
    } bits = {value};
    if (type != dnnl_f32)
        bits.s64 = (int64_t)value;
    CALL(s, graph_tensor_create_scalar, &t->tensor, &t->description, &bits);
    return number;
}

static void end_op(sketch *s)
{
    if (s->op)
        CALL(s, graph_add_op, s->graph, s->op);
    s->device->lib->graph_op_destroy(s->op);
    s->op = NULL;
}

int sketch_output(sketch *s, dnnl_data_type_t type)
{
    logical_tensor *t = &s->tensors[s->tensor_count].description;
    CALL(s, graph_logical_tensor_init, t, s->tensor_count, narrowed(s, type),
         DNNL_GRAPH_UNKNOWN_NDIMS, dnnl_graph_layout_type_strided,
         dnnl_graph_tensor_property_undef);
    CALL(s, graph_op_add_output, s->op, t);
    return s->tensor_count++;
}

int sketch_shaped_output(sketch *s, numbers dims)
{
    const int number = sketch_input(s, dnnl_f32, dims, 0, 0);
    CALL(s, graph_op_add_output, s->op, &s->tensors[number].description);
    return number;
}

int sketch_op(sketch *s, dnnl_graph_op_kind_t kind, dnnl_data_type_t type, numbers inputs)
{
    end_op(s);
    CALL(s, graph_op_create, &s->op, s->op_count++, kind, "sketched");
    for (int i = 0; i < inputs.count; i++)
        CALL(s, graph_op_add_input, s->op, &s->tensors[inputs.at[i]].description);
    return type ? sketch_output(s, type) : -1;
}

void sketch_reals(sketch *s, dnnl_graph_op_attr_t name, const float *values, int count)
{
    CALL(s, graph_op_set_attr_f32, s->op, name, values, count);
}

void sketch_real(sketch *s, dnnl_graph_op_attr_t name, float value)
{
    sketch_reals(s, name, &value, 1);
}

void sketch_integers(sketch *s, dnnl_graph_op_attr_t name, numbers values)
{
    CALL(s, graph_op_set_attr_s64, s->op, name, values.at, values.count);
}

void sketch_flag(sketch *s, dnnl_graph_op_attr_t name, bool value)
{
    CALL(s, graph_op_set_attr_bool, s->op, name, &(uint8_t){value}, 1);
}

void sketch_word(sketch *s, dnnl_graph_op_attr_t name, const char *word)
{
    CALL(s, graph_op_set_attr_str, s->op, name, word, strlen(word));
}

static dnnl_memory_t new_memory(sketch *s, const logical_tensor *t, float *on_host)
{
    const dnnl_data_type_t type = on_host                        ? dnnl_f32
                                  : t->data_type == dnnl_boolean ? dnnl_u8
                                                                 : t->data_type;
    dnnl_memory_desc_t md = NULL;
    dnnl_memory_t memory = NULL;
    CALL(s, memory_desc_create_with_strides, &md, t->ndims ? t->ndims : 1,
         t->ndims ? t->dims : (dnnl_dims_t){1}, type,
         on_host || !t->ndims ? NULL : t->layout.strides);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    CALL(s, memory_create, &memory, md, on_host ? s->device->host : s->device->engine,
         on_host ? on_host : DNNL_MEMORY_ALLOCATE);
    s->device->lib->memory_desc_destroy(md);
    return memory;
}

static void transfer(sketch *s, sketched_tensor *t, bool to_device)
{
    dnnl_memory_t host = new_memory(s, &t->description, t->values);
    if (!s->status)
        s->status =
            device_copy(s->device, to_device ? t->memory : host, to_device ? host : t->memory);
    s->device->lib->memory_destroy(host);
}

static void allocate(sketch *s, sketched_tensor *t)
{
    const logical_tensor *d = &t->description;
    t->count = 1;
    for (int i = 0; i < d->ndims; i++)
        t->count = d->dims[i] < 0 || d->dims[i] > LARGEST || t->count > LARGEST
                       ? LARGEST + 1
                       : t->count * d->dims[i];
    if (t->count > LARGEST) {
        s->status = dnnl_out_of_memory;
        t->count = 0;
    }
    t->values = calloc(t->count + 1, sizeof *t->values);
    t->memory = new_memory(s, d, NULL);
    void *handle = NULL;
    CALL(s, memory_get_data_handle, t->memory, &handle);
    CALL(s, graph_tensor_create, &t->tensor, d, s->device->engine, handle);
}

static void fill_input(sketch *s, sketched_tensor *t)
{
    allocate(s, t);
    rng r = rng_branch(s->random, t->description.id);
    for (int64_t i = 0; i < t->count; i++)
        t->values[i] = t->low + (t->high - t->low) * (float)rng_fraction(&r);
    transfer(s, t, true);
}

typedef struct {
    size_t count;
    logical_tensor declared[MOST_TENSORS];
    const logical_tensor *described[MOST_TENSORS];
    const_dnnl_graph_tensor_t tensors[MOST_TENSORS];
} port_list;

static void run_partition(sketch *s, dnnl_graph_partition_t p, port_list *in, port_list *out)
{
    CALL(s, graph_partition_get_input_ports_num, p, &in->count);
    CALL(s, graph_partition_get_input_ports, p, in->count, in->declared);
    CALL(s, graph_partition_get_output_ports_num, p, &out->count);
    CALL(s, graph_partition_get_output_ports, p, out->count, out->declared);
    for (size_t i = 0; i < in->count && !s->status; i++) {
        sketched_tensor *t = &s->tensors[in->declared[i].id];
        if (!t->tensor)
            fill_input(s, t);
        in->described[i] = &t->description;
        in->tensors[i] = t->tensor;
    }
    for (size_t i = 0; i < out->count; i++)
        out->described[i] = &s->tensors[out->declared[i].id].description;
    /* The first compilation finds the shapes that a second lays out. */
    dnnl_graph_compiled_partition_t compiled = NULL;
    for (int pass = 0; pass <= s->shuffles_layouts; pass++) {
        s->device->lib->graph_compiled_partition_destroy(compiled);
        compiled = NULL;
        CALL(s, graph_compiled_partition_create, &compiled, p);
        CALL(s, graph_partition_compile, p, compiled, in->count, in->described, out->count,
             out->described, s->device->engine);
        for (size_t i = 0; i < out->count && pass == 0; i++) {
            logical_tensor *t = &s->tensors[out->declared[i].id].description;
            CALL(s, graph_compiled_partition_query_logical_tensor, compiled, t->id, t);
            if (s->shuffles_layouts)
                shuffle_layout(s, t);
        }
    }
    for (size_t i = 0; i < out->count && !s->status; i++) {
        allocate(s, &s->tensors[out->declared[i].id]);
        out->tensors[i] = s->tensors[out->declared[i].id].tensor;
    }
    CALL(s, graph_compiled_partition_execute, compiled, s->device->stream, in->count, in->tensors,
         out->count, out->tensors);
    for (size_t i = 0; i < out->count; i++)
        transfer(s, &s->tensors[out->declared[i].id], false);
    s->device->lib->graph_compiled_partition_destroy(compiled);
}

void sketch_finish(sketch *s, dnnl_graph_partition_policy_t policy)
{
    end_op(s);
    size_t count = 0;
    CALL(s, graph_graph_finalize, s->graph);
    CALL(s, graph_graph_filter, s->graph, policy);
    CALL(s, graph_graph_get_partition_num, s->graph, &count);
    s->partition_count = (int)count;
}

void sketch_run(sketch *s, dnnl_graph_partition_policy_t policy)
{
    sketch_finish(s, policy);
    dnnl_graph_partition_t partitions[MOST_TENSORS] = {0};
    CALL(s, graph_graph_get_partitions, s->graph, s->partition_count, partitions);
    port_list *ports = calloc(2, sizeof *ports);
    for (int i = 0; i < s->partition_count; i++) {
        uint8_t is_supported = 0;
        CALL(s, graph_partition_is_supported, partitions[i], &is_supported);
        s->unsupported_count += !is_supported;
        if (!s->unsupported_count)
            run_partition(s, partitions[i], &ports[0], &ports[1]);
        s->device->lib->graph_partition_destroy(partitions[i]);
    }
    free(ports);
}

static bool values_agree(const sketched_tensor *a, const sketched_tensor *b, double tolerance)
{
    const dnnl_data_type_t type = a->description.data_type;
    /* Quantisation may round either way. */
    const double slack = type == dnnl_s8 || type == dnnl_u8 ? 1 : 0;
    double largest = 1;
    for (int64_t i = 0; i < b->count; i++)
        largest = isfinite(b->values[i]) ? fmax(largest, fabsf(b->values[i])) : largest;
    for (int64_t i = 0; i < a->count; i++) {
        const float x = a->values[i], y = b->values[i];
        if (x != y && !(isnan(x) && isnan(y)) && !(fabsf(x - y) <= slack + tolerance * largest)) {
            fprintf(stderr, "Element %ld of tensor %zu is %g, not %g.\n", (long)i,
                    a->description.id, x, y);
            return false;
        }
    }
    return true;
}

bool sketches_agree(const sketch *a, const sketch *b, double tolerance)
{
    for (int i = 0; i < a->tensor_count; i++) {
        const sketched_tensor *x = &a->tensors[i], *y = &b->tensors[i];
        const int rank = x->description.ndims;
        if ((!x->values || !y->values) && i < a->tensor_count - 1)
            continue;
        if (!x->values || !y->values || x->count != y->count ||
            (x->count > 1 &&
             (rank != y->description.ndims ||
              memcmp(x->description.dims, y->description.dims, rank * sizeof(int64_t)) != 0))) {
            fprintf(stderr, "The shapes of tensor %d differ.\n", i);
            return false;
        }
        if (!values_agree(x, y, tolerance))
            return false;
    }
    return true;
}
