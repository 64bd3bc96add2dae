/* All checks come before the first write. Nothing here allocates, except for new shapes,
 * recordings, very many arguments, and a thread's first work on the CPU. */
#include "runtime/execution.h"

#include "core/heap.h"
#include "ops/checks.h"
#include "runtime/dynamic_shapes.h"
#include "runtime/recording.h"
#include "runtime/transfer.h"
#include "runtime/verbose.h"

status find_given(int key, const dnnl_exec_arg_t *args, int count, const memory **out)
{
    const memory *m = NULL;
    for (int i = 0; i < count; i++) {
        if (args[i].arg != key || !args[i].memory)
            continue;
        if (m && m != args[i].memory)
            return invalid("%s is given twice", role_of(key).text);
        m = args[i].memory;
    }
    if (!m)
        return invalid("%s (argument %d) is missing", role_of(key).text, key);
    *out = m;
    return dnnl_success;
}

static status check_buffer(const primitive_desc *pd, int key, size_t needed, const memory *m)
{
    if (!m->engine)
        return invalid("%s is a host scalar, and the primitive expects a buffer",
                       role_of(key).text);
    const bool on_src = key != DNNL_ARG_DST && engines_agree(m->engine, pd->src_engine);
    const bool on_dst = key != DNNL_ARG_SRC && engines_agree(m->engine, pd->dst_engine);
    if (!on_src && !on_dst)
        return invalid("%s is on another engine than the primitive expects", role_of(key).text);
    if (m->size < needed)
        return invalid("%s needs %zu bytes, and its %s memory of %s has %zu", role_of(key).text,
                       needed, dtype_name(m->tensor.type), tensor_shape(&m->tensor).text, m->size);
    if (!m->buffer.handle)
        return invalid("%s has no buffer", role_of(key).text);
    return dnnl_success;
}

static bool is_aligned(buffer b, int bytes)
{
    return (start_bits(b) & (bytes - 1)) == 0;
}

static status check_same_encoding(int key, const tensor *expected, const tensor *given)
{
    if (tensor_equal(expected, given))
        return dnnl_success;
    return invalid("%s should be the %s of %s that was described, and is something else",
                   role_of(key).text,
                   expected->format == dnnl_blocked ? "dense tensor"
                   : expected->sparse.encoding      ? "sparse tensor"
                                                    : "host scalar",
                   dtype_name(expected->type));
}

status find_argument(const primitive_desc *pd, int index, const dnnl_exec_arg_t *args, int count,
                     const memory **out)
{
    const argument *a = pd->executable->op->arguments[index];
    *out = NULL;
    if (pd->executable->reaches[index] == 0)
        return dnnl_success;
    const int key = a->key % BUFFER_KEY_STEP, list = a->key / BUFFER_KEY_STEP;
    TRY(find_given(key, args, count, out));
    const tensor *expected = list ? operation_tensor(pd->executable->op, key) : &a->tensor;
    if (expected->format != dnnl_blocked || (*out)->tensor.format == dnnl_format_kind_sparse)
        TRY(check_same_encoding(key, expected, &(*out)->tensor));
    if (expected->format == dnnl_format_kind_host_scalar)
        return dnnl_success;
    *out = list ? (*out)->lists[list - 1] : *out;
    TRY(check_buffer(pd, key, pd->executable->reaches[index], *out));
    /* On a GPU this would be a fault that ends every other use of the device. */
    const buffer b = (*out)->buffer;
    if (!is_aligned(b, BUFFER_ALIGNMENT) && (*out)->engine->kind == dnnl_gpu &&
        !is_aligned(b, dtype_size(a->tensor.type)))
        return invalid("%s is at %p, which is not aligned for %s", role_of(key).text, b.handle,
                       dtype_name(a->tensor.type));
    return dnnl_success;
}

static status run_plan(const work *self, const queue *q, buffer arena)
{
    buffer *buffers = self->data;
    if (self->scratch_size)
        buffers[SCRATCH_ROOT] = arena;
    return plan_run(self->code, q, buffers);
}

status run_executable(executable *exe, stream *s, buffer *buffers)
{
    const int slots = 1 + exe->op->argument_count;
    bool aligned = true;
    for (int slot = 1; slot < slots; slot++)
        aligned &= is_aligned(buffers[slot], BUFFER_ALIGNMENT);
    const plan *p;
    TRY(executable_ready(exe, aligned, &p));
    const buffer given = buffers[SCRATCH_ROOT];
    const bool suffices =
        given.handle && is_aligned(given, BUFFER_ALIGNMENT) && p->scratch_size <= exe->scratch_size;
    return stream_submit(s, &(work){run_plan, exe, p, buffers, slots * sizeof *buffers,
                                    suffices ? 0 : p->scratch_size});
}

static status execute(const primitive_desc *pd, stream *s, const dnnl_exec_arg_t *args, int count)
{
    executable *exe = pd->executable;
    if (!engines_agree(s->engine, pd->src_engine) && !engines_agree(s->engine, pd->dst_engine))
        return invalid("the stream is on another engine than the primitive");
    if (exe->is_between_engines)
        return execute_between_engines(pd, s, args, count);

    NEW_ARRAY(buffer, buffers, 1 + exe->op->argument_count);
    const memory *m = NULL;
    if (exe->scratchpad.rank) {
        TRY(find_given(DNNL_ARG_SCRATCHPAD, args, count, &m));
        TRY(check_buffer(pd, DNNL_ARG_SCRATCHPAD, exe->scratch_size, m));
        TRY(recording_keep_buffer(s, m));
    }
    buffers[SCRATCH_ROOT] = m ? m->buffer : (buffer){0};
    for (int i = 0; i < exe->op->argument_count; i++) {
        TRY(find_argument(pd, i, args, count, &m));
        TRY(recording_keep_buffer(s, m));
        buffers[1 + i] = m ? m->buffer : (buffer){0};
    }
    return run_executable(exe, s, buffers);
}

static status execute_timed(const primitive_desc *pd, stream *s, const dnnl_exec_arg_t *args,
                            int count)
{
    TRY(stream_wait(s));
    const double start = milliseconds_now();
    TRY(execute(pd, s, args, count));
    TRY(stream_wait(s));
    const double taken = milliseconds_now() - start;
    if (verbose_wants(LOG_EXECUTE, pd->executable))
        verbose_timing("exec", pd, taken);
    return stream_add_timing(s, taken);
}

static status execute_open(const primitive_desc *pd, stream *s, const dnnl_exec_arg_t *args,
                           int count)
{
    primitive closed = {*pd};
    const operation_type *type = pd->executable->op->type;
    TRY(verbose_failure(
        "exec", type, executable_for_memory(pd->executable, args, count, &closed.desc.executable)));
    /* The caller's own graph must outlast the cache. */
    const bool is_captured = !s->recording && !stream_is_running(s);
    status result =
        is_captured ? executable_keep(pd->executable, closed.desc.executable) : dnnl_success;
    if (result == dnnl_success)
        result = primitive_execute(&closed, s, args, count);
    release(closed.desc.executable);
    return result;
}

status primitive_execute(const primitive *p, stream *s, const dnnl_exec_arg_t *args, int count)
{
    const executable *exe = p->desc.executable;
    if (exe->op->has_dynamic_shape)
        return execute_open(&p->desc, s, args, count);
    const status result =
        (s->is_profiling || verbose_wants(LOG_EXECUTE, exe)) && stream_is_running(s)
            ? execute_timed(&p->desc, s, args, count)
            : execute(&p->desc, s, args, count);
    return verbose_failure("exec", exe->op->type, error_about(exe->op->type->name, result));
}
