#include "cpu/vector/tile/tile_program.h"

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
    if ((i->is_lazy || from.type == dnnl_f32) && holds_vectors(&r->kernels, &from, t->size))
        return (tile_ref){from.start, from.down, .stored_as = i->is_lazy ? from.type : 0};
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

static void bind_uops(const frame *f, const instruction *i, bool turns, fused_ops *c)
{
    fused_clear(c);
    for (int j = 0; j < i->operand_count; j++) {
        const tile_ref *operand = &f->values[i->operands[j]];
        fused_append(c, i->uops[j], turns ? turned(operand) : *operand);
    }
    if (i->ahead.parts)
        c->ahead = aim(f, i);
    c->may_fuse = f->program->reduces;
}

/* Computes the vector that ends each row. */
static void run_last_vectors(const kernel_set *k, const fused_ops *whole, extent size, float *out,
                             int64_t pitch)
{
    fused_ops c;
    fused_clear(&c);
    for (const micro_op *u = whole->uops; u < whole->uops + whole->count; u++, c.count++) {
        c.uops[c.count] = *u;
        if (u->op < UOP_RELU) /* it has an operand, and that is no splat */
            c.uops[c.count].at = (const void *)((const char *)u->at +
                                                (size.columns - k->lanes) * size_of(u->stored_as));
    }
    k->run_fused(&c, (extent){size.rows, k->lanes}, out, pitch, false);
}

static tile_ref run_to_register(const frame *f, const instruction *i, float *home)
{
    const kernel_set *k = &f->program->kernels;
    fused_ops c;
    extent size;
    const bool turns = runs_turned(f, i);
    bind_uops(f, i, turns, &c);
    if (turns) {
        k->run_fused(&c, (extent){1, f->tile->size.rows}, home, 0, false);
        return splat_of_rows(home);
    }
    const tile_ref result = shape_result(f, i, home, &size);
    const extent body = body_of(k, size);
    k->run_fused(&c, body, home, result.pitch, false);
    if (body.columns < size.columns)
        run_last_vectors(k, &c, size, home + size.columns - k->lanes, result.pitch);
    return result;
}

/* The last vectors are computed first, since the body may overwrite what they read. */
static void store_fused(const frame *f, const instruction *i, const patch *to, extent size,
                        float *home)
{
    const kernel_set *k = &f->program->kernels;
    const extent body = body_of(k, size);
    fused_ops c;
    bind_uops(f, i, false, &c);
    if (body.columns < size.columns)
        run_last_vectors(k, &c, size, home, k->lanes);
    c.converts_to = to->type == dnnl_f32 ? 0 : to->type;
    k->run_fused(&c, body, to->start, to->down, f->program->streams);
    if (body.columns < size.columns) {
        const patch end = patch_from(*to, 0, size.columns - k->lanes);
        k->store(&end, (extent){size.rows, k->lanes}, &(tile_ref){home, k->lanes});
    }
}

static void run_store(const frame *f, const instruction *i, float *home)
{
    const tile_program *r = f->program;
    const patch to = patch_under(r, &i->view, f->buffers, f->tile);
    const extent size = distinct(f->tile->size, to.down, to.across);
    if (holds_vectors(&r->kernels, &to, size)) {
        store_fused(f, i, &to, size, home);
        return;
    }
    const tile_ref values =
        i->operand_count > 1 ? run_to_register(f, i, home) : f->values[i->operands[0]];
    if (to.across || !can_turn(&values)) {
        r->kernels.store(&to, size, &values);
        return;
    }
    const patch row = transposed(to);
    const tile_ref of_row = turned(&values);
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

/* Returns whether it has done the tile program's store too. */
static bool run_formula(const frame *f, int n, float *home)
{
    const tile_program *r = f->program;
    const instruction *i = &r->code[n];
    const application with = {
        {&f->values[i->operands[0]], &f->values[i->operands[1]], &f->values[i->operands[2]]},
        aim(f, i)};
    if (r->ends_in_place && n == r->length - 2) {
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

bool tile_program_run(const tile_program *r, const bindings *buffers, const vector_tile *t)
{
    float *const registers = (float *)thread_workspace()->registers;
    const int register_size = t->size.rows * pitch_of(t->size.columns) * r->words;
    tile_ref values[IR_MAX_NODES];
    const frame f = {r, buffers, t, values};
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        float *const home = registers + i->home * register_size;
        if (i->is_typed) {
            values[n] = run_typed(&f, i, home);
            continue;
        }
        fused_ops operand;
        switch (i->op) {
        case IR_INPUT:
            values[n] = i->index < IR_MAX_INPUTS ? t->inputs[i->index]
                                                 : t->reductions[i->index - IR_MAX_INPUTS];
            break;
        case IR_SCALAR:
            values[n] = splat_of(&i->real);
            break;
        case IR_LOAD:
            values[n] = run_load(r, i, buffers, t, home);
            break;
        case IR_STORE:
            run_store(&f, i, home);
            break;
        case IR_REDUCE:
            bind_uops(&f, i, false, &operand);
            t->accumulate(t->state, i->index, &operand);
            values[n] = t->reductions[i->index];
            break;
        case OP_FUSED:
            values[n] = run_to_register(&f, i, home);
            break;
        case OP_CHECK:
            if (!passes_check(&f, i))
                return false;
            break;
        default:
            if (run_formula(&f, n, home))
                return true;
        }
    }
    return true;
}

static bool is_at_hand(const tile_program *r, const instruction *i)
{
    if (i->op != IR_LOAD || i->is_typed)
        return i->op == IR_INPUT || i->op == IR_SCALAR;
    return i->view.strides[r->row_axis] == 0 || i->is_lazy ||
           (i->view.type == dnnl_f32 && i->view.strides[r->column_axis] == 1);
}

bool fits_in_microkernel(const tile_program *r)
{
    const instruction *store = &r->code[r->length - 1];
    for (const instruction *i = r->code; i < store; i++)
        if (!is_at_hand(r, i))
            return false;
    for (int j = 0; j < store->operand_count; j++) {
        const instruction *operand = &r->code[store->operands[j]];
        const bool is_input = operand->op == IR_INPUT;
        if (j == 0 ? !is_input || operand->index != 0 : is_input && store->uops[j] < UOP_RELU)
            return false;
    }
    return !store->is_typed && store->view.strides[r->column_axis] == 1;
}

bool only_stores_input(const tile_program *r)
{
    const instruction *store = &r->code[r->length - 1];
    return fits_in_microkernel(r) && store->operand_count == 1 && store->view.type == dnnl_f32 &&
           r->dims[r->column_axis] % r->kernels.lanes == 0;
}

void append_epilogue(const tile_program *r, const bindings *buffers, const vector_tile *t,
                     float *spare, fused_ops *c)
{
    const instruction *store = &r->code[r->length - 1];
    c->converts_to = store->view.type == dnnl_f32 ? 0 : store->view.type;
    for (int j = 1; j < store->operand_count; j++) {
        const instruction *i = &r->code[store->operands[j]];
        tile_ref operand = splat_of(&i->real);
        if (i->op == IR_LOAD)
            operand = run_load(r, i, buffers, t, spare + j * pitch_of(t->size.columns));
        fused_append(c, store->uops[j], operand);
    }
}
