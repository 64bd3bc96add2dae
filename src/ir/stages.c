#include "ir/stages.h"

#include "core/heap.h"

#include <stdlib.h>

static int add_buffer(stage_list *l, virtual_buffer b)
{
    virtual_buffer *added = APPEND(l->buffers, l->buffer_count);
    l->is_out_of_memory |= !added;
    if (!added)
        return NO_SLOT;
    *added = b;
    return l->buffer_count - 1;
}

status stages_init(stage_list *l, int arguments)
{
    *l = (stage_list){0};
    for (int slot = NO_SLOT; slot <= arguments; slot++)
        add_buffer(l, (virtual_buffer){BUFFER_ARGUMENT});
    return l->is_out_of_memory ? out_of_memory() : dnnl_success;
}

void stages_free(stage_list *l)
{
    for (int i = 0; i < l->stage_count; i++)
        free(l->stages[i].step);
    free(l->stages);
    free(l->buffers);
    *l = (stage_list){0};
}

int stages_argument(stage_list *l)
{
    return add_buffer(l, (virtual_buffer){BUFFER_ARGUMENT});
}

view stages_temporary(stage_list *l, dtype type, int64_t elements)
{
    return (view){add_buffer(l, (virtual_buffer){BUFFER_TEMPORARY, elements * dtype_size(type)}),
                  type};
}

view stages_constant(stage_list *l, dtype type, int64_t elements, const void *values)
{
    return (view){
        add_buffer(l, (virtual_buffer){BUFFER_CONSTANT, elements * dtype_size(type), values}),
        type};
}

/* Equal slices share a slot, so that a step can tell that it reads what it writes. */
int stages_slice(stage_list *l, int whole, int64_t stride)
{
    for (int slot = l->loop.first_buffer; slot < l->buffer_count; slot++) {
        const virtual_buffer *b = &l->buffers[slot];
        if (b->kind == BUFFER_SLICE && b->whole == whole && b->stride == stride)
            return slot;
    }
    const int64_t first = stride < 0 ? -stride * (l->loop.repeats - 1) : 0;
    return add_buffer(l, (virtual_buffer){BUFFER_SLICE, .whole = whole, first, stride});
}

static status add_copy(stage_list *l, const view *to, const view *from)
{
    NEW(step, copy);
    step_set_copy(copy, to, from, &(int64_t){1}, 1);
    return stages_add(l, copy, false);
}

/* Only programs read parameters. Any other reader gets a copy in memory. */
static status materialize_parameters(stage_list *l, step *s)
{
    view_use uses[MAX_VIEW_USES];
    for (int n = step_views(s, uses) - 1; n >= 0; n--) {
        view *v = (view *)uses[n].view;
        if (uses[n].is_in_program || l->buffers[v->slot].kind != BUFFER_PARAMETER)
            continue;
        /* All eight bytes, whatever the type. */
        const view in_memory = stages_temporary(l, dnnl_s64, 1);
        TRY(add_copy(l, &in_memory, &(view){v->slot, dnnl_s64}));
        v->slot = in_memory.slot;
    }
    return dnnl_success;
}

status stages_add(stage_list *l, const step *s, bool is_main)
{
    step *copy = l->is_out_of_memory ? NULL : malloc(step_size(s));
    if (copy)
        step_copy(copy, s);
    stage *added = copy && materialize_parameters(l, copy) == dnnl_success
                       ? APPEND(l->stages, l->stage_count)
                       : NULL;
    if (!added) {
        free(copy);
        return out_of_memory();
    }
    *added = (stage){copy, is_main && !l->adds_helpers};
    return dnnl_success;
}

void stages_begin_loop(stage_list *l, int64_t repeats)
{
    l->loop.repeats = repeats;
    l->loop.first_stage = l->stage_count;
    l->loop.first_buffer = l->buffer_count;
}

void stages_end_loop(stage_list *l)
{
    const int length = l->stage_count - l->loop.first_stage;
    if (length > 0) {
        l->stages[l->loop.first_stage].loop_length = length;
        l->stages[l->loop.first_stage].repeats = l->loop.repeats;
    }
    l->loop.repeats = 0;
}

static bool spares(const stage_list *l, const stage *writer, const stage *other)
{
    view_use own[MAX_VIEW_USES], others[MAX_VIEW_USES];
    const int count = step_views(other->step, others);
    for (int i = step_views(writer->step, own) - 1; i >= 0; i--) {
        const int slot = own[i].view->slot;
        if (own[i].is_written && l->buffers[slot].kind != BUFFER_TEMPORARY)
            return false;
        for (int k = 0; own[i].is_written && k < count; k++)
            if (whole_slot(l, others[k].view->slot) == slot)
                return false;
    }
    return true;
}

bool stages_are_independent(const stage_list *l, const stage *a, const stage *b)
{
    return spares(l, a, b) && spares(l, b, a);
}
