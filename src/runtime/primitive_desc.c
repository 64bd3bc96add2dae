#include "runtime/primitive_desc.h"

#include "core/thread_state.h"
#include "runtime/engine.h"
#include "runtime/executable.h"
#include "runtime/verbose.h"

#include <stdlib.h>

primitive_desc primitive_desc_copy(const primitive_desc *pd)
{
    return (primitive_desc){retain(pd->engine), retain(pd->src_engine), retain(pd->dst_engine),
                            retain(pd->executable)};
}

void primitive_desc_clear(primitive_desc *pd)
{
    release(pd->executable);
    release(pd->engine);
    release(pd->src_engine);
    release(pd->dst_engine);
}

status primitive_desc_clone(primitive_desc **out, const primitive_desc *pd)
{
    primitive_desc *copy = malloc(sizeof *copy);
    if (!copy)
        return out_of_memory();
    *copy = primitive_desc_copy(pd);
    *out = copy;
    return dnnl_success;
}

status primitive_desc_create_between(primitive_desc **out, engine *src_engine, engine *dst_engine,
                                     const request *r, const attributes *attr)
{
    IN_DEFAULT_THREAD_STATE;
    if (!out || !src_engine || !dst_engine)
        return invalid("%s: %s is null", r->type->name, out ? "the engine" : "primitive_desc");
    const attributes defaults = attributes_default();
    const bool is_between = !engines_agree(src_engine, dst_engine);
    engine *e = is_between && dst_engine->kind == dnnl_gpu ? dst_engine : src_engine;
    primitive_desc pd = {e, src_engine, dst_engine};
    const status found =
        executable_find(e->context, r, attr ? attr : &defaults, is_between, &pd.executable);
    TRY(verbose_failure("create", r->type, found));
    const status result = primitive_desc_clone(out, &pd);
    release(pd.executable);
    return result;
}

status primitive_desc_create(primitive_desc **out, engine *e, const request *r,
                             const attributes *attr)
{
    return primitive_desc_create_between(out, e, e, r, attr);
}

status primitive_desc_next(primitive_desc *pd)
{
    IN_DEFAULT_THREAD_STATE;
    executable *next;
    const status result = executable_next(pd->executable, &next);
    if (result == dnnl_unimplemented)
        return fail(dnnl_last_impl_reached, "%s: %s is the last implementation",
                    pd->executable->op->type->name, pd->executable->name);
    TRY(result);
    release(pd->executable);
    pd->executable = next;
    return dnnl_success;
}

#define ANSWER(type, value) (*(type *)result = (value), dnnl_success)

static status query_tensor(const executable *exe, dnnl_query_t what, int index, void *result)
{
    if (what == dnnl_query_scratchpad_md)
        return ANSWER(const tensor *, index == 0 ? &exe->scratchpad : &no_tensor);
    if (what == dnnl_query_exec_arg_md && index == DNNL_ARG_SCRATCHPAD)
        return ANSWER(const tensor *, &exe->scratchpad);
    const tensor *t = operation_query_tensor(exe->op, what, index);
    if (!t)
        return fail(dnnl_not_required, "%s: query %d has no tensor at index %d",
                    exe->op->type->name, (int)what, index);
    return ANSWER(const tensor *, t);
}

status primitive_desc_query(const primitive_desc *pd, dnnl_query_t what, int index, void *result)
{
    const executable *exe = pd->executable;
    const bool has_blob = pd->engine->kind == dnnl_gpu;
    if ((what > dnnl_query_some_md && what <= dnnl_query_scratchpad_md) ||
        what == dnnl_query_exec_arg_md)
        return query_tensor(exe, what, index, result);
    switch (what) {
    case dnnl_query_engine:
        return ANSWER(engine *, pd->engine);
    case dnnl_query_reorder_src_engine:
    case dnnl_query_reorder_dst_engine:
        if (exe->op->type->kind != dnnl_reorder)
            return decline("%s: only a reorder has two engines", exe->op->type->name);
        return ANSWER(engine *,
                      what == dnnl_query_reorder_src_engine ? pd->src_engine : pd->dst_engine);
    case dnnl_query_impl_info_str:
        return ANSWER(const char *, exe->name);
    case dnnl_query_memory_consumption_s64:
        return ANSWER(int64_t, exe->scratchpad.rank ? 0 : exe->scratch_size);
    case dnnl_query_cache_blob_id_size_s64:
        return ANSWER(int64_t, has_blob ? sizeof exe->id : 0);
    case dnnl_query_cache_blob_id:
        return ANSWER(const void *, has_blob ? &exe->id : NULL);
    default:
        return operation_query(exe->op, what, result);
    }
}
