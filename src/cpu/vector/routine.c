#include "cpu/vector/routine.h"

#include "core/integers.h"

extent fit_tile(int64_t rows, int64_t columns, int widest)
{
    const int width = pitch_of((int)ceil_div(columns, ceil_div(columns, widest)));
    return (extent){(int)min64(rows, TILE_SIZE / width), width};
}

void count_vector_tiles(const routine *r, extent full, int64_t counts[MAX_RANK])
{
    for (int axis = 0; axis < r->rank; axis++)
        counts[axis] = ceil_div(r->dims[axis], axis == r->row_axis      ? full.rows
                                               : axis == r->column_axis ? full.columns
                                                                        : 1);
}

void place_tile(const routine *r, extent full, const int64_t *which, vector_tile *t)
{
    for (int axis = 0; axis < r->rank; axis++)
        t->index[axis] = which[axis];
    const int64_t row = t->index[r->row_axis] *= full.rows;
    const int64_t column = t->index[r->column_axis] *= full.columns;
    t->size = (extent){(int)min64(full.rows, r->dims[r->row_axis] - row),
                       (int)min64(full.columns, r->dims[r->column_axis] - column)};
}

patch patch_of(const view *v, const buffer *buffers, int64_t offset, int64_t down, int64_t across)
{
    const int size = v->type == dnnl_f32 ? (int)sizeof(float) : dtype_size(v->type);
    return (patch){(char *)buffers[v->slot].handle + offset * size, v->type, down, across};
}

static patch patch_under(const routine *r, const view *v, const buffer *buffers,
                         const vector_tile *t)
{
    return patch_of(v, buffers, view_offset_at(v, t->index, r->rank), v->strides[r->row_axis],
                    v->strides[r->column_axis]);
}

patch routine_output(const routine *r, const buffer *buffers, const vector_tile *t)
{
    return patch_under(r, &r->code[r->length - 1].view, buffers, t);
}

static bool is_in_vectors(const kernel_set *k, const patch *p, extent size)
{
    return p->type == dnnl_f32 && p->across == 1 && (size.columns & (k->lanes - 1)) == 0;
}

/* The part of a tile that has to be worked on, if its rows or its columns are all alike. */
static extent distinct(extent size, bool rows_differ, bool columns_differ)
{
    return (extent){rows_differ ? size.rows : 1, columns_differ ? size.columns : 1};
}

static sheet convert(const kernel_set *k, const patch *from, extent size, float *out)
{
    size = distinct(size, from->down, from->across);
    const sheet result = {out, from->down ? pitch_of(size.columns) : 0, !from->across};
    k->load(from, size, out, result.pitch);
    return result;
}

sheet fetch(const kernel_set *k, const patch *from, extent size, float *spare)
{
    return is_in_vectors(k, from, size) ? (sheet){from->start, from->down}
                                        : convert(k, from, size, spare);
}

static void look_ahead(const routine *r, const instruction *i, const buffer *buffers,
                       const vector_tile *t, application *with)
{
    const patch now = patch_under(r, &r->code[i->stream].view, buffers, t);
    const int64_t size = dtype_size(now.type);
    with->ahead.start =
        (uintptr_t)now.start + size * (now.down ? t->size.rows * now.down : t->size.columns);
    with->ahead.pitch = size * now.down;
    with->ahead.step = size * r->kernels.lanes;
}

static sheet compute(const kernel_set *k, ir_op op, const application *with, extent size,
                     float *out)
{
    const sheet *const *x = with->operands;
    const bool rows_differ = x[0]->pitch || x[1]->pitch || x[2]->pitch;
    const bool is_flat = x[0]->is_flat && x[1]->is_flat && x[2]->is_flat;
    size = distinct(size, rows_differ, !is_flat);
    const sheet result = {out, rows_differ ? pitch_of(size.columns) : 0, is_flat};
    k->apply(op, with, size, out, result.pitch);
    return result;
}

static bool compute_in_place(const routine *r, const buffer *buffers, const vector_tile *t,
                             const application *with)
{
    const patch to = routine_output(r, buffers, t);
    if (!is_in_vectors(&r->kernels, &to, t->size))
        return false;
    r->kernels.apply(r->code[r->length - 2].op, with, distinct(t->size, to.down, true), to.start,
                     to.down);
    return true;
}

void routine_run(const routine *r, const buffer *buffers, const vector_tile *t)
{
    const kernel_set *k = &r->kernels;
    _Alignas(64) float registers[r->register_count][t->size.rows * pitch_of(t->size.columns)];
    sheet values[r->length];
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        const sheet *x = &values[i->operands[0]];
        application with = {{x, &values[i->operands[1]], &values[i->operands[2]]},
                            {(uintptr_t)values}};
        patch memory;
        switch (i->op) {
        case IR_INPUT:
            values[n] = i->index < IR_MAX_INPUTS ? t->inputs[i->index]
                                                 : t->reductions[i->index - IR_MAX_INPUTS];
            break;
        case IR_SCALAR:
            values[n] = (sheet){i->lanes, .is_flat = true};
            break;
        case IR_LOAD:
            memory = patch_under(r, &i->view, buffers, t);
            values[n] = (i->must_copy ? convert : fetch)(k, &memory, t->size, registers[i->home]);
            break;
        case IR_STORE:
            memory = patch_under(r, &i->view, buffers, t);
            k->store(&memory, distinct(t->size, memory.down, memory.across), x);
            break;
        case IR_REDUCE:
            t->fold(t->state, i->index, x);
            values[n] = t->reductions[i->index];
            break;
        default:
            if (i->prefetches)
                look_ahead(r, i, buffers, t, &with);
            if (r->ends_in_place && n == r->length - 2 && compute_in_place(r, buffers, t, &with))
                return;
            values[n] = compute(k, i->op, &with, t->size, registers[i->home]);
        }
    }
}
