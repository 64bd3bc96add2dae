#include "cpu/vector/tile/tile_program.h"

#include "cpu/jit/tile_loop.h"
#include "cpu/workspace.h"

patch patch_of(const view *v, const bindings *buffers, int64_t offset, int64_t down, int64_t across)
{
    const int size = v->type == dnnl_f32 ? (int)sizeof(float) : dtype_size(v->type);
    return (patch){(char *)address_of(buffers, v->slot) + offset * size, v->type, down, across};
}

static patch patch_under(const tile_program *r, const view *v, const bindings *buffers,
                         const vector_tile *t)
{
    return patch_of(v, buffers, view_offset_at(v, t->index, r->rank), v->strides[r->row_axis],
                    v->strides[r->column_axis]);
}

patch tile_program_output(const tile_program *r, const bindings *buffers, const vector_tile *t)
{
    return patch_under(r, &r->code[r->length - 1].view, buffers, t);
}

static tile_ref convert(const kernel_set *k, const patch *from, extent size, float *out)
{
    size = distinct(size, from->down, from->across);
    if (!from->across) {
        const patch row = transposed(*from);
        k->load(&row, (extent){1, size.rows}, out, 0);
        return (tile_ref){out, from->down != 0, true};
    }
    const tile_ref result = {out, from->down ? pitch_of(size.columns) : 0};
    k->load(from, size, out, result.pitch);
    return result;
}

tile_ref fetch(const kernel_set *k, const patch *from, extent size, float *spare)
{
    if (from->type == dnnl_f32 && !from->down && !from->across)
        return splat_of(from->start);
    return is_in_vectors(k, from, size) ? (tile_ref){from->start, from->down}
                                        : convert(k, from, size, spare);
}

/* Whether whole vectors can cover each row, if the last may overlap the one before. */
static bool holds_vectors(const kernel_set *k, const patch *p, extent size)
{
    return p->across == 1 && size.columns >= k->lanes;
}

/* The columns that vectors cover without overlap. */
static extent body_of(const kernel_set *k, extent size)
{
    return (extent){size.rows, size.columns < k->lanes ? size.columns : size.columns & -k->lanes};
}

static tile_ref run_load(const tile_program *r, const instruction *i, const bindings *buffers,
                         const vector_tile *t, float *spare)
{
    const patch from = patch_under(r, &i->view, buffers, t);
    if (i->must_copy)
        return convert(&r->kernels, &from, t->size, spare);
    if (from.type == dnnl_f32 && holds_vectors(&r->kernels, &from, t->size))
        return (tile_ref){from.start, from.down};
    return fetch(&r->kernels, &from, t->size, spare);
}

static lookahead aim(const frame *f, const instruction *i)
{
    if (!i->ahead.parts)
        return (lookahead){0};
    const tile_program *r = f->program;
    const patch now = patch_under(r, &r->code[i->ahead.stream].view, f->buffers, f->tile);
    const int64_t size = dtype_size(now.type), columns = f->tile->size.columns;
    const int stride = (int)size * r->kernels.lanes / i->ahead.parts;
    const int64_t next_tile = size * (now.down ? f->tile->size.rows * now.down : columns);
    return (lookahead){(uintptr_t)now.start + next_tile +
                           i->ahead.part * (unsigned)(size * columns) / i->ahead.parts,
                       size * now.down, stride};
}

tile_ref shape_result(const frame *f, const instruction *i, const float *home, extent *size)
{
    bool rows_differ = false, columns_differ = false;
    for (int j = 0; j < i->operand_count; j++) {
        rows_differ |= f->values[i->operands[j]].pitch != 0;
        columns_differ |= !f->values[i->operands[j]].is_splat;
    }
    *size = distinct(f->tile->size, rows_differ, columns_differ);
    return (tile_ref){home, rows_differ ? pitch_of(size->columns) : 0, !columns_differ};
}

/* Splats whose rows' values are neighbours can be taken as one row, which fills the lanes. */
static bool can_turn(const tile_ref *x)
{
    return x->is_splat && x->pitch <= 1 && x->pitch >= 0;
}

static tile_ref turned(const tile_ref *x)
{
    return (tile_ref){x->at, .is_splat = !x->pitch};
}

static bool runs_turned(const frame *f, const instruction *i)
{
    bool rows_differ = false;
    for (int j = 0; j < i->operand_count; j++) {
        if (!can_turn(&f->values[i->operands[j]]))
            return false;
        rows_differ |= f->values[i->operands[j]].pitch;
    }
    return rows_differ;
}

static void run_store(const frame *f, const instruction *i)
{
    const tile_program *r = f->program;
    const patch to = patch_under(r, &i->view, f->buffers, f->tile);
    const extent size = distinct(f->tile->size, to.down, to.across);
    const tile_ref *values = &f->values[i->operands[0]];
    if (to.across || !can_turn(values)) {
        r->kernels.store(&to, size, values);
        return;
    }
    const patch row = transposed(to);
    const tile_ref of_row = turned(values);
    r->kernels.store(&row, (extent){1, size.rows}, &of_row);
}

static void apply_to_last_vectors(const kernel_set *k, ir_op op, const application *with,
                                  extent size, float *out, int64_t pitch)
{
    const int column = size.columns - k->lanes;
    tile_ref x[COUNT(with->operands)];
    for (int j = 0; j < COUNT(x); j++) {
        x[j] = *with->operands[j];
        x[j].at += x[j].is_splat ? 0 : column;
    }
    k->apply(op, &(application){{x, x + 1, x + 2}}, (extent){size.rows, k->lanes}, out + column,
             pitch);
}

/* The statistics of a few rows or columns fill one vector at most. Returns whether these do. */
static bool run_in_one_vector(const frame *f, int n, float *home)
{
    const kernel_set *k = &f->program->kernels;
    const instruction *i = &f->program->code[n];
    const tile_ref *x = &f->values[i->operands[0]], *y = &f->values[i->operands[1]],
                   *z = &f->values[i->operands[2]];
    const bool are_splats = x->is_splat && y->is_splat && z->is_splat;
    const uint64_t pitches = x->pitch | y->pitch | z->pitch;
    if (!pitches && (are_splats || f->tile->size.columns <= k->lanes))
        k->apply_to_vector(i->op, *x, *y, *z, home);
    else if (pitches == 1 && are_splats && f->tile->size.rows <= k->lanes)
        k->apply_to_vector(i->op, turned(x), turned(y), turned(z), home);
    else
        return false;
    f->values[n] = (tile_ref){home, (int64_t)pitches, are_splats};
    return true;
}

/* Returns whether it has done the tile program's store too. */
static bool run_formula(const frame *f, int n, float *home)
{
    const tile_program *r = f->program;
    const instruction *i = &r->code[n];
    const application with = {
        {&f->values[i->operands[0]], &f->values[i->operands[1]], &f->values[i->operands[2]]},
        aim(f, i)};
    if (r->ends_in_place && n == r->schedule[r->scheduled - 2]) {
        const patch to = tile_program_output(r, f->buffers, f->tile);
        if (is_in_vectors(&r->kernels, &to, f->tile->size)) {
            r->kernels.apply(i->op, &with, distinct(f->tile->size, to.down, true), to.start,
                             to.down);
            return true;
        }
    }
    if (runs_turned(f, i)) {
        const tile_ref x = turned(with.operands[0]), y = turned(with.operands[1]),
                       z = turned(with.operands[2]);
        r->kernels.apply(i->op, &(application){{&x, &y, &z}}, (extent){1, f->tile->size.rows}, home,
                         0);
        f->values[n] = splat_of_rows(home);
        return false;
    }
    extent size;
    f->values[n] = shape_result(f, i, home, &size);
    const extent body = body_of(&r->kernels, size);
    r->kernels.apply(i->op, &with, body, home, f->values[n].pitch);
    if (body.columns < size.columns)
        apply_to_last_vectors(&r->kernels, i->op, &with, size, home, f->values[n].pitch);
    return false;
}

static bool passes_check(const frame *f, const instruction *i)
{
    const tile_ref *values = &f->values[i->operands[0]];
    extent size = distinct(f->tile->size, values->pitch, !values->is_splat);
    if (values->pitch == size.columns)
        size = (extent){1, size.rows * size.columns};
    return f->program->kernels.is_in_range(values, f->program->code[i->operands[1]].real, size);
}

static float *home_of(const frame *f, const instruction *i)
{
    return f->registers + i->home * f->register_size;
}

static loop_pointer begin_totals(const frame *f, const instruction *i)
{
    float *const home = home_of(f, i);
    if (i->varies != ALONG_COLUMNS)
        return pointer_to(home, f->program->kernels.lanes);
    const float identity = ir_identity(i->reduce_op);
    const int count = pitch_of(f->tile->size.columns);
#pragma omp simd
    for (int column = 0; column < count; column++)
        home[column] = identity;
    return pointer_to(home, 0);
}

static void finish_totals(const frame *f, const instruction *i)
{
    const extent size = f->tile->size;
    const int lanes = f->program->kernels.lanes;
    f->tile->accumulate(f->tile->state, i->index, &(tile_ref){home_of(f, i), lanes},
                        i->varies == ALONG_COLUMNS ? (extent){1, size.columns}
                                                   : (extent){size.rows, lanes});
}

/* Returns whether the floats that the loop stores are in rows that start on cache lines. */
static bool bind_pointers(const frame *f, const fused_loop *loop, loop_pointer *pointers)
{
    const tile_program *r = f->program;
    uintptr_t stored = 0;
    for (int j = 0; j < loop->pointer_count; j++) {
        const int n = loop->pointers[j].instruction;
        const instruction *i = &r->code[n];
        switch (loop->pointers[j].kind) {
        case TO_VIEW: {
            const int size = size_of(i->view.type);
            pointers[j] =
                (loop_pointer){(char *)address_of(f->buffers, i->view.slot) +
                                   view_offset_at(&i->view, f->tile->index, r->rank) * size,
                               i->view.strides[r->row_axis] * size};
            if (i->op == IR_STORE && size == sizeof(float))
                stored |= (uintptr_t)pointers[j].at | pointers[j].pitch;
            break;
        }
        case TO_NEXT_TILE: {
            const lookahead ahead = aim(f, i);
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the address need not be valid
            pointers[j] = (loop_pointer){(char *)ahead.start, ahead.pitch};
            break;
        }
        case TO_RESULT:
            f->values[n] = (tile_ref){home_of(f, i), pitch_of(f->tile->size.columns)};
            __attribute__((fallthrough));
        case TO_VALUE:
            pointers[j] = pointer_to(f->values[n].at, f->values[n].pitch);
            break;
        case TO_TOTALS:
            pointers[j] = begin_totals(f, i);
            break;
        default:
            break;
        }
    }
    return stored % CACHE_LINE == 0;
}

static void run_loop(const frame *f, const fused_loop *loop)
{
    loop_pointer pointers[MAX_POINTERS];
    const bool is_aligned = bind_pointers(f, loop, pointers);
    tile_loop_run(loop->code, pointers, f->tile->size, is_aligned);
}

/* Returns false if an operand's values do not lie side by side. */
static bool run_chain(const frame *f, const fused_loop *chain)
{
    const tile_program *r = f->program;
    loop_pointer pointers[MAX_POINTERS];
    int varies = 0;
    for (int j = 0; j < chain->pointer_count; j++) {
        const instruction *i = &r->code[chain->pointers[j].instruction];
        tile_ref *value = &f->values[chain->pointers[j].instruction];
        if (chain->pointers[j].kind == TO_RESULT)
            *value = (tile_ref){home_of(f, i), i->varies != 0, true};
        else if (i->varies && value->pitch != 1)
            return false;
        pointers[j].at = (char *)value->at;
        varies |= i->varies;
    }
    tile_loop_run(
        chain->code, pointers,
        (extent){1, ((varies ? f->tile->size.rows : 1) + r->kernels.lanes - 1) & -r->kernels.lanes},
        false);
    return true;
}

/* Runs the first `count` of the schedule. */
static bool run_schedule(const frame *f, int count)
{
    const tile_program *r = f->program;
    const vector_tile *t = f->tile;
    for (int at = 0, loop = 0, chain = 0; at < count; at++) {
        const int n = r->schedule[at];
        const instruction *i = &r->code[n];
        if (i->chain > chain) {
            const fused_loop *next = &r->loops[(chain = i->chain) - 1];
            if (next->code && run_chain(f, next)) {
                at += next->length - 1;
                continue;
            }
        }
        if (i->loop > loop) {
            loop = i->loop;
            run_loop(f, &r->loops[loop - 1]);
        }
        if (i->op == IR_REDUCE) {
            if (i->loop)
                finish_totals(f, i);
            else
                t->accumulate(t->state, i->index, &f->values[i->operands[0]], t->size);
            f->values[n] = t->reductions[i->index];
        } else if (i->loop) {
            continue;
        } else if (i->is_typed) {
            f->values[n] = run_typed(f, i, home_of(f, i));
        } else if (i->op == IR_INPUT) {
            f->values[n] = i->index < IR_MAX_INPUTS ? t->inputs[i->index]
                                                    : t->reductions[i->index - IR_MAX_INPUTS];
        } else if (i->op == IR_SCALAR) {
            f->values[n] = splat_of(&i->real);
        } else if (i->op == IR_LOAD) {
            f->values[n] = run_load(r, i, f->buffers, t, home_of(f, i));
        } else if (i->op == IR_STORE) {
            run_store(f, i);
        } else if (i->op == OP_CHECK) {
            if (!passes_check(f, i))
                return false;
        } else if (!run_in_one_vector(f, n, home_of(f, i)) && run_formula(f, n, home_of(f, i))) {
            break;
        }
    }
    return true;
}

static frame open_frame(const tile_program *r, const bindings *buffers, const vector_tile *t,
                        tile_ref *values)
{
    return (frame){r,
                   buffers,
                   t,
                   values,
                   (float *)thread_workspace()->registers,
                   t->size.rows * pitch_of(t->size.columns) * r->words};
}

bool tile_program_run(const tile_program *r, const bindings *buffers, const vector_tile *t)
{
    tile_ref values[IR_MAX_NODES];
    const frame f = open_frame(r, buffers, t, values);
    return run_schedule(&f, r->scheduled);
}

bool is_one_loop(const tile_program *r)
{
    for (int i = 0; i < r->scheduled; i++)
        if (r->code[r->schedule[i]].loop != 1 || r->code[r->schedule[i]].op != IR_STORE)
            return false;
    return r->scheduled > 0;
}

void tile_program_repeat(const tile_program *r, const bindings *buffers, const vector_tile *t,
                         int axis, int64_t count)
{
    const fused_loop *loop = r->loops;
    loop_pointer first[MAX_POINTERS] = {0}, pointers[MAX_POINTERS];
    int64_t steps[MAX_POINTERS];
    tile_ref values[IR_MAX_NODES];
    const frame f = open_frame(r, buffers, t, values);
    bool is_aligned = bind_pointers(&f, loop, first);
    for (int j = 0; j < loop->pointer_count; j++) {
        const instruction *i = &r->code[loop->pointers[j].instruction];
        const view *v =
            loop->pointers[j].kind == TO_VIEW ? &i->view : &r->code[i->ahead.stream].view;
        steps[j] = v->strides[axis] * size_of(v->type);
        is_aligned &= i->op != IR_STORE || steps[j] % CACHE_LINE == 0;
    }
    for (int64_t n = 0; n < count; n++) {
        for (int j = 0; j < loop->pointer_count; j++)
            pointers[j] = (loop_pointer){first[j].at + n * steps[j], first[j].pitch};
        tile_loop_run(loop->code, pointers, t->size, is_aligned);
    }
}

void tile_program_prepare(const tile_program *r, const bindings *buffers, const vector_tile *t,
                          loop_pointer *pointers)
{
    tile_ref values[IR_MAX_NODES];
    const frame f = open_frame(r, buffers, t, values);
    int count = 0;
    while (!r->code[r->schedule[count]].loop)
        count++;
    run_schedule(&f, count);
    bind_pointers(&f, r->loops, pointers);
}

bool only_stores_input(const tile_program *r)
{
    const instruction *input = r->code, *store = r->code + 1;
    return r->length == 2 && input->op == IR_INPUT && input->index == 0 && store->op == IR_STORE &&
           !store->is_typed && store->view.type == dnnl_f32 &&
           store->view.strides[r->column_axis] == 1 &&
           r->dims[r->column_axis] % r->kernels.lanes == 0;
}
