#include "common/pipeline.h"

#include "common/failure.h"

#include <stdlib.h>
#include <string.h>

enum { SCRATCHPAD_SLOT = PIPELINE_SLOTS, NO_SLOT = -1 };

/* The most host memory that constants take while they wait to be uploaded. */
enum { MOST_PENDING_BYTES = 256 << 20 };

/* A constant on its way to the device. */
typedef struct upload {
    struct upload *next;
    dnnl_primitive_t reorder;
    dnnl_memory_t from, to;
    float values[];
} upload;

/* One thing that the pipeline owns. Exactly one of its handles is in use. */
typedef struct item {
    struct item *next;
    dnnl_memory_desc_t desc;
    dnnl_primitive_attr_t attributes;

    dnnl_memory_t tensor;
    int slot;

    pipeline_call *call;
    void *context;

    dnnl_primitive_t primitive;
    int argument_count;
    dnnl_exec_arg_t arguments[PIPELINE_MAX_ARGUMENTS + 1]; /* and the scratchpad */
} item;

struct pipeline {
    dnnl_engine_t engine, host; /* the same if the engine is the CPU */
    dnnl_stream_t loading_stream;
    upload *pending;
    size_t pending_bytes;
    item *first, **end;
    size_t slot_bytes[PIPELINE_SLOTS + 1], total_bytes;
};

const_dnnl_memory_desc_t desc_of(const_dnnl_memory_t tensor)
{
    const_dnnl_memory_desc_t desc = NULL;
    dnnl_memory_get_memory_desc(tensor, &desc);
    return desc;
}

shape shape_of(const_dnnl_memory_t tensor)
{
    shape result = {0};
    const dnnl_dims_t *dims;
    if (OK(dnnl_memory_desc_query(desc_of(tensor), dnnl_query_ndims_s32, &result.rank)) &&
        OK(dnnl_memory_desc_query(desc_of(tensor), dnnl_query_dims, &dims)))
        memcpy(result.dims, *dims, result.rank * sizeof *result.dims);
    return result;
}

pipeline *pipeline_create(dnnl_engine_t engine)
{
    pipeline *line = allocate(1, sizeof *line);
    if (!line)
        return NULL;
    line->engine = line->host = engine;
    line->end = &line->first;
    dnnl_engine_kind_t kind;
    if (OK(dnnl_engine_get_kind(engine, &kind)) &&
        (kind == dnnl_cpu || OK(dnnl_engine_create(&line->host, dnnl_cpu, 0))) &&
        OK(dnnl_stream_create(&line->loading_stream, engine, dnnl_stream_in_order)))
        return line;
    pipeline_destroy(line);
    return NULL;
}

static void free_uploads(pipeline *line)
{
    for (upload *u = line->pending, *next; u; u = next) {
        next = u->next;
        dnnl_primitive_destroy(u->reorder);
        dnnl_memory_destroy(u->from);
        free(u);
    }
    line->pending = NULL;
    line->pending_bytes = 0;
}

void pipeline_destroy(pipeline *line)
{
    if (!line)
        return;
    free_uploads(line);
    for (item *owned = line->first, *next; owned; owned = next) {
        next = owned->next;
        dnnl_primitive_destroy(owned->primitive);
        dnnl_memory_destroy(owned->tensor);
        dnnl_primitive_attr_destroy(owned->attributes);
        dnnl_memory_desc_destroy(owned->desc);
        free(owned);
    }
    if (line->loading_stream)
        dnnl_stream_destroy(line->loading_stream);
    if (line->host != line->engine)
        dnnl_engine_destroy(line->host);
    free(line);
}

static item *insert_item(pipeline *line, item **place)
{
    item *added = allocate(1, sizeof *added);
    if (added) {
        added->slot = NO_SLOT;
        added->next = *place;
        *place = added;
        if (!added->next)
            line->end = &added->next;
    }
    return added;
}

static item *add_item(pipeline *line)
{
    return insert_item(line, line->end);
}

const_dnnl_memory_desc_t pipeline_describe(pipeline *line, const shape *dims, dnnl_data_type_t type,
                                           dnnl_format_tag_t layout)
{
    item *added = add_item(line);
    const bool made = added && OK(dnnl_memory_desc_create_with_tag(&added->desc, dims->rank,
                                                                   dims->dims, type, layout));
    return made ? added->desc : NULL;
}

const_dnnl_memory_desc_t pipeline_describe_part(pipeline *line, const_dnnl_memory_desc_t whole,
                                                const shape *dims, const dnnl_dims_t offsets)
{
    item *added = whole ? add_item(line) : NULL;
    const bool made =
        added && OK(dnnl_memory_desc_create_submemory(&added->desc, whole, dims->dims, offsets));
    return made ? added->desc : NULL;
}

const_dnnl_primitive_attr_t pipeline_attributes(pipeline *line, bool accumulate, bool relu)
{
    return pipeline_post_ops(line, accumulate, relu ? dnnl_eltwise_relu : dnnl_alg_kind_undef);
}

const_dnnl_primitive_attr_t pipeline_post_ops(pipeline *line, bool accumulate,
                                              dnnl_alg_kind_t activation)
{
    item *added = add_item(line);
    dnnl_post_ops_t post_ops = NULL;
    const bool made =
        added && OK(dnnl_post_ops_create(&post_ops)) &&
        (!accumulate || OK(dnnl_post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef))) &&
        (!activation || OK(dnnl_post_ops_append_eltwise(post_ops, activation, 0, 0))) &&
        OK(dnnl_primitive_attr_create(&added->attributes)) &&
        OK(dnnl_primitive_attr_set_post_ops(added->attributes, post_ops)) &&
        OK(dnnl_primitive_attr_set_scratchpad_mode(added->attributes, dnnl_scratchpad_mode_user));
    dnnl_post_ops_destroy(post_ops);
    return made ? added->attributes : NULL;
}

dnnl_memory_t pipeline_tensor(pipeline *line, const_dnnl_memory_desc_t desc, int slot)
{
    item *added = add_item(line);
    if (!added || !OK(dnnl_memory_create(&added->tensor, desc, line->engine, DNNL_MEMORY_NONE)))
        return NULL;
    added->slot = slot;
    const size_t bytes = dnnl_memory_desc_get_size(desc);
    if (line->slot_bytes[slot] < bytes)
        line->slot_bytes[slot] = bytes;
    return added->tensor;
}

dnnl_memory_t pipeline_buffer(pipeline *line, const_dnnl_memory_desc_t desc)
{
    item *added = add_item(line);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the API's constant is an integer in a pointer.
    void *const fresh = DNNL_MEMORY_ALLOCATE;
    if (!added || !OK(dnnl_memory_create(&added->tensor, desc, line->engine, fresh)))
        return NULL;
    line->total_bytes += dnnl_memory_desc_get_size(desc);
    return added->tensor;
}

/* Wraps row-major `values` as a host tensor with the shape of `like`. */
static bool wrap(const pipeline *line, const_dnnl_memory_t like, float *values, dnnl_memory_t *out)
{
    const shape dims = shape_of(like);
    dnnl_memory_desc_t desc = NULL;
    const bool made =
        OK(dnnl_memory_desc_create_with_strides(&desc, dims.rank, dims.dims, dnnl_f32, NULL)) &&
        OK(dnnl_memory_create(out, desc, line->host, values));
    dnnl_memory_desc_destroy(desc);
    return made;
}

static bool create_reorder(const_dnnl_memory_t from, const_dnnl_memory_t to, dnnl_primitive_t *out)
{
    dnnl_engine_t from_engine, to_engine;
    dnnl_primitive_desc_t desc = NULL;
    const bool made = OK(dnnl_memory_get_engine(from, &from_engine)) &&
                      OK(dnnl_memory_get_engine(to, &to_engine)) &&
                      OK(dnnl_reorder_primitive_desc_create(&desc, desc_of(from), from_engine,
                                                            desc_of(to), to_engine, NULL)) &&
                      OK(dnnl_primitive_create(out, desc));
    dnnl_primitive_desc_destroy(desc);
    return made;
}

static bool run_reorder(const_dnnl_primitive_t reorder, dnnl_stream_t stream, dnnl_memory_t from,
                        dnnl_memory_t to)
{
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    return OK(dnnl_primitive_execute(reorder, stream, COUNT(arguments), arguments));
}

static bool run_uploads(pipeline *line)
{
    bool done = true;
    for (const upload *u = line->pending; u && done; u = u->next)
        done = run_reorder(u->reorder, line->loading_stream, u->from, u->to) &&
               OK(dnnl_stream_wait(line->loading_stream));
    free_uploads(line);
    return done;
}

/* To run the reorder now would be to wait for its kernel. Left for later, it compiles alongside the
 * kernels of the layers that follow. */
static bool defer_upload(pipeline *line, dnnl_memory_t tensor, const float *values, size_t bytes)
{
    upload *u = allocate(1, sizeof *u + bytes);
    TRY(u);
    *u = (upload){line->pending, .to = tensor};
    memcpy(u->values, values, bytes);
    line->pending = u;
    line->pending_bytes += bytes;
    return wrap(line, tensor, u->values, &u->from) && create_reorder(u->from, tensor, &u->reorder);
}

dnnl_memory_t pipeline_constant(pipeline *line, const_dnnl_memory_desc_t desc, const float *values)
{
    dnnl_memory_t tensor = pipeline_buffer(line, desc);
    if (!tensor)
        return NULL;
    const shape dims = shape_of(tensor);
    const size_t bytes = shape_values(&dims) * sizeof *values;
    const bool defers =
        line->engine != line->host && line->pending_bytes + bytes <= MOST_PENDING_BYTES;
    const bool done = defers ? defer_upload(line, tensor, values, bytes)
                             : pipeline_write(line, line->loading_stream, tensor, values);
    return done ? tensor : NULL;
}

dnnl_memory_t pipeline_flatten(pipeline *line, const_dnnl_memory_t tensor)
{
    const shape dims = shape_of(tensor), flat = {1, {(dnnl_dim_t)shape_values(&dims)}};
    const_dnnl_memory_desc_t desc = pipeline_describe(line, &flat, dnnl_f32, dnnl_a);
    item *added = desc ? add_item(line) : NULL;
    void *handle;
    const bool made = added && OK(dnnl_memory_get_data_handle(tensor, &handle)) &&
                      OK(dnnl_memory_create(&added->tensor, desc, line->engine, handle));
    return made ? added->tensor : NULL;
}

static bool insert_primitive(pipeline *line, item **place, const_dnnl_primitive_desc_t desc,
                             const dnnl_exec_arg_t *arguments)
{
    item *added = insert_item(line, place);
    TRY(added && OK(dnnl_primitive_create(&added->primitive, desc)));
    for (; arguments->arg; arguments++) {
        if (added->argument_count == PIPELINE_MAX_ARGUMENTS)
            return FAIL("a primitive has more than %d arguments", PIPELINE_MAX_ARGUMENTS);
        if (arguments->memory)
            added->arguments[added->argument_count++] = *arguments;
    }

    const_dnnl_memory_desc_t scratchpad_desc =
        dnnl_primitive_desc_query_md(desc, dnnl_query_scratchpad_md, 0);
    if (dnnl_memory_desc_get_size(scratchpad_desc) > 0) {
        dnnl_memory_t scratchpad = pipeline_tensor(line, scratchpad_desc, SCRATCHPAD_SLOT);
        TRY(scratchpad);
        added->arguments[added->argument_count++] =
            (dnnl_exec_arg_t){DNNL_ARG_SCRATCHPAD, scratchpad};
    }
    return true;
}

bool pipeline_append(pipeline *line, const_dnnl_primitive_desc_t desc,
                     const dnnl_exec_arg_t *arguments)
{
    return insert_primitive(line, line->end, desc, arguments);
}

bool pipeline_prepend(pipeline *line, const_dnnl_primitive_desc_t desc,
                      const dnnl_exec_arg_t *arguments)
{
    return insert_primitive(line, &line->first, desc, arguments);
}

bool pipeline_append_call(pipeline *line, pipeline_call *call, void *context)
{
    item *added = add_item(line);
    TRY(added);
    added->call = call;
    added->context = context;
    return true;
}

static bool allocate_slot(pipeline *line, int slot)
{
    const shape bytes = {1, {(dnnl_dim_t)line->slot_bytes[slot]}};
    const_dnnl_memory_desc_t desc = pipeline_describe(line, &bytes, dnnl_u8, dnnl_a);
    TRY(desc);
    dnnl_memory_t buffer = pipeline_buffer(line, desc);
    void *handle;
    TRY(buffer && OK(dnnl_memory_get_data_handle(buffer, &handle)));
    for (const item *owned = line->first; owned; owned = owned->next)
        if (owned->slot == slot)
            TRY(OK(dnnl_memory_set_data_handle(owned->tensor, handle)));
    return true;
}

bool pipeline_finish(pipeline *line)
{
    for (int slot = 0; slot < COUNT(line->slot_bytes); slot++)
        if (line->slot_bytes[slot] > 0)
            TRY(allocate_slot(line, slot));
    return run_uploads(line);
}

bool pipeline_run(const pipeline *line, dnnl_stream_t stream)
{
    for (const item *owned = line->first; owned; owned = owned->next)
        if (owned->call)
            TRY(owned->call(owned->context, stream));
        else if (owned->primitive)
            TRY(OK(dnnl_primitive_execute(owned->primitive, stream, owned->argument_count,
                                          owned->arguments)));
    return true;
}

bool queue_copy(dnnl_stream_t stream, dnnl_memory_t from, dnnl_memory_t to)
{
    dnnl_primitive_t reorder = NULL;
    const bool done = create_reorder(from, to, &reorder) && run_reorder(reorder, stream, from, to);
    dnnl_primitive_destroy(reorder);
    return done;
}

bool pipeline_write(const pipeline *line, dnnl_stream_t stream, dnnl_memory_t tensor,
                    const float *values)
{
    dnnl_memory_t host = NULL;
    const bool done = wrap(line, tensor, (float *)values, &host) &&
                      queue_copy(stream, host, tensor) && OK(dnnl_stream_wait(stream));
    dnnl_memory_destroy(host);
    return done;
}

bool pipeline_read(const pipeline *line, dnnl_stream_t stream, dnnl_memory_t tensor, float *values)
{
    dnnl_memory_t host = NULL;
    const bool done = wrap(line, tensor, values, &host) && queue_copy(stream, tensor, host) &&
                      OK(dnnl_stream_wait(stream));
    dnnl_memory_destroy(host);
    return done;
}

size_t pipeline_bytes(const pipeline *line)
{
    return line->total_bytes;
}
