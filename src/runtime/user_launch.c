#include "core/thread_state.h"
#include "runtime/memory.h"
#include "runtime/recording.h"
#include "runtime/user_kernel.h"

#include <string.h>

enum { MAX_VALUE_BYTES = 4096, MAX_GROUPS_IN_Y_OR_Z = 65535 };

/* A launch with no pointers to the caller's data, so that a recording can keep it. */
typedef struct {
    launch_shape shape;
    int count;
    size_t bytes; /* of all arguments */
    struct {
        buffer buffer;
        size_t offset, size; /* within `values`; no size for a buffer */
    } arguments[MAX_KERNEL_ARGUMENTS];
    char values[MAX_VALUE_BYTES];
} packed_launch;

static status run_launch(const work *self, const queue *q, buffer arena)
{
    (void)arena;
    const packed_launch *l = self->data;
    kernel_argument arguments[MAX_KERNEL_ARGUMENTS];
    for (int i = 0; i < l->count; i++)
        arguments[i] = (kernel_argument){l->arguments[i].size ? NULL : &l->arguments[i].buffer,
                                         l->values + l->arguments[i].offset, l->arguments[i].size};
    return q->context->driver->launch(q, self->code, &l->shape, arguments, l->count);
}

static status pack(packed_launch *l, const engine *e, const anydnn_kernel_arg_t *a)
{
    const memory *m = a->memory;
    const size_t size = m ? sizeof m->buffer.handle : a->size;
    const int limit = e->context->device.max_argument_bytes;
    if (l->count == MAX_KERNEL_ARGUMENTS || size > limit - l->bytes)
        return invalid("a launch has at most %d arguments, of %d bytes in all",
                       MAX_KERNEL_ARGUMENTS, limit);
    if (!m && (!a->value || size == 0))
        return invalid("argument %d has neither memory nor a value", l->count);
    if (m && !m->engine)
        return invalid("argument %d is a host scalar; pass its value", l->count);
    if (m && !engines_agree(m->engine, e))
        return invalid("argument %d is on another engine", l->count);
    if (m && m->size && !m->buffer.handle)
        return invalid("argument %d has no buffer", l->count);
    if (!m)
        memcpy(l->values + l->bytes, a->value, size);
    l->arguments[l->count].buffer = m ? m->buffer : (buffer){0};
    l->arguments[l->count].offset = l->bytes;
    l->arguments[l->count++].size = m ? 0 : size;
    l->bytes += size;
    return dnnl_success;
}

static status check_shape(const launch_shape *shape, int max_group_size)
{
    const int *size = shape->group_size;
    if (size[0] < 1 || size[1] < 1 || size[2] < 1 ||
        (double)size[0] * size[1] * size[2] > max_group_size)
        return invalid("a group of %dx%dx%d is not within 1 to %d work-items", size[0], size[1],
                       size[2], max_group_size);
    for (int axis = 0; axis < 3; axis++) {
        const int most = axis ? MAX_GROUPS_IN_Y_OR_Z : INT32_MAX;
        if (shape->groups[axis] < 0 || shape->groups[axis] > most)
            return invalid("%" PRId64 " groups along %c are not within 0 to %d",
                           shape->groups[axis], "xyz"[axis], most);
    }
    return dnnl_success;
}

status user_kernel_launch(const user_kernel *k, stream *s, launch_shape shape,
                          const dispatch_range *range, const anydnn_kernel_arg_t *args, int count)
{
    IN_DEFAULT_THREAD_STATE;
    if (!engines_agree(s->engine, k->engine))
        return invalid("the stream is on another engine than the kernel");
    if (count < 0)
        return invalid("a launch cannot have %d arguments", count);
    TRY(check_shape(&shape, k->kernel->max_group_size));
    packed_launch l = {shape};
    if (range)
        TRY(pack(&l, k->engine, &(anydnn_kernel_arg_t){.value = range, .size = sizeof *range}));
    for (int i = 0; i < count; i++)
        TRY(pack(&l, k->engine, &args[i]));
    if (shape.groups[0] * shape.groups[1] * shape.groups[2] == 0)
        return dnnl_success;
    for (int i = 0; i < count; i++)
        TRY(recording_keep_buffer(s, args[i].memory));
    return stream_submit(s, &(work){run_launch, k, k->kernel, &l, sizeof l});
}
