/* Sparse products, whose dense lines fill the vectors. Long sums are taken in parts, or
 * compensated. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

#include <string.h>

enum { AT_ONCE = 64, GATHERED_LANES = 1024, SCATTERED_LANES = 64 };

typedef struct {
    vector_task base;
    kernel_set kernels;
    sparse_step step;
} sparse_task;

/* Some of a row's entries. */
typedef struct {
    int count;
    float values[AT_ONCE + MAX_LANES];
    int32_t columns[AT_ONCE];
} entries;

/* Leaves out those that lie outside the matrix. */
static void load_entries(const sparse_task *t, const bindings *buffers, int64_t first, int64_t end,
                         entries *out)
{
    const sparse_step *s = &t->step;
    const extent size = {1, (int)min64(AT_ONCE, end - first)};
    const patch values = patch_of(&s->values, buffers, s->values.offset + first, 0, 1);
    const int32_t *columns =
        patch_of(&s->column_indices, buffers, s->column_indices.offset + first, 0, 1).start;
    t->kernels.load(&values, size, out->values, 0);
    out->count = 0;
    for (int i = 0; i < size.columns; i++) {
        out->values[out->count] = out->values[i];
        out->columns[out->count] = columns[i];
        out->count += columns[i] >= 0 && columns[i] < s->columns;
    }
}

static void gather_lines(const void *self, const bindings *buffers, int64_t piece)
{
    const sparse_task *t = self;
    const sparse_step *s = &t->step;
    const int64_t tiles = ceil_div(s->lanes, GATHERED_LANES), row = piece / tiles;
    const int64_t lane = piece % tiles * GATHERED_LANES,
                  end = sparse_row_start(s, buffers, row + 1);
    const int lanes = (int)min64(GATHERED_LANES, s->lanes - lane);
    const patch dense =
        patch_of(&s->dense, buffers, s->dense.offset + lane, s->dense.strides[0], 1);
    float *sums = (float *)address_of(buffers, s->sums.slot) +
                  view_offset_at(&s->sums, (int64_t[]){row, lane}, 2);
    for (int64_t entry = sparse_row_start(s, buffers, row); entry < end;) {
        float part[GATHERED_LANES];
        memset(part, 0, pitch_of(lanes) * sizeof *part);
        for (int64_t done = 0; done < LONGEST_F32_SUM && entry < end; done += AT_ONCE) {
            entries some;
            load_entries(t, buffers, entry, end, &some);
            t->kernels.add_listed_rows(some.values, some.columns, &dense,
                                       (extent){some.count, lanes}, part);
            entry += AT_ONCE;
        }
        for (int i = 0; i < lanes; i++)
            sums[i * s->sums.strides[1]] += part[i];
    }
}

/* The dense lines and the sums are of f32, and have room for whole vectors. */
static void scatter_lines(const void *self, const bindings *buffers, int64_t piece)
{
    const sparse_task *t = self;
    const sparse_step *s = &t->step;
    const int64_t lane = piece * SCATTERED_LANES;
    const int lanes = (int)min64(SCATTERED_LANES, s->lanes - lane);
    const patch sums = patch_of(&s->sums, buffers, lane, s->sums.strides[0], 1);
    for (int64_t row = 0; row < s->rows; row++) {
        const float *line =
            (float *)address_of(buffers, s->dense.slot) + row * s->dense.strides[0] + lane;
        const int64_t end = sparse_row_start(s, buffers, row + 1);
        for (int64_t entry = sparse_row_start(s, buffers, row); entry < end; entry += AT_ONCE) {
            entries some;
            load_entries(t, buffers, entry, end, &some);
            t->kernels.add_to_listed_rows(some.values, some.columns, line,
                                          (extent){some.count, lanes}, &sums,
                                          s->excesses.type ? s->columns * sums.down : 0);
        }
    }
}

static status plan_addition(planner *p, const view *to, const view *from, const int64_t dims[2])
{
    NEW(step, s);
    epilogue *e = &s->epilogue;
    ir_program *program = &e->program;
    s->kind = STEP_MAP;
    e->rank = 2;
    memcpy(e->dims, dims, 2 * sizeof *dims);
    const ir_value before = ir_load(program, epilogue_add_view(e, to));
    const ir_value more = ir_load(program, epilogue_add_view(e, from));
    ir_store(program, epilogue_add_view(e, to), ir_apply(program, IR_add, before, more));
    return plan_step(p, s);
}

static status plan_transposed(planner *p, sparse_task *t, const sparse_step *s)
{
    const int64_t pitch = round_up(s->lanes, t->kernels.lanes);
    int64_t dense_dims[] = {s->rows, pitch};
    TRY(plan_padded_copy(p, &t->step.dense, dense_dims, 2, 0, s->lanes));
    const int64_t padded[] = {s->columns * (s->excesses.type ? 2 : 1), pitch};
    t->step.sums = plan_scratch(p, dnnl_f32, product(padded, 2));
    view_lay_out(&t->step.sums, padded, 2);
    t->base.cpu = (cpu_task){.run_piece = scatter_lines, ceil_div(s->lanes, SCATTERED_LANES)};
    TRY(plan_zeros(p, &t->step.sums, padded, 2));
    TRY(add_vector_task(p, &t->base, sizeof *t, dnnl_success));
    return plan_addition(p, &s->sums, &t->step.sums, (int64_t[]){s->columns, s->lanes});
}

static status plan_sparse(planner *p, const step *whole)
{
    const sparse_step *s = &whole->sparse;
    TRY(offer_vectors(p));
    sparse_task t = {{{.run_piece = gather_lines, s->rows * ceil_div(s->lanes, GATHERED_LANES)},
                      (double)s->entries * (double)(s->lanes + MAX_LANES)},
                     choose_kernels_for(s->lanes),
                     *s};
    if (s->is_transposed)
        return plan_transposed(p, &t, s);
    TRY(plan_contiguous(p, &t.step.dense, (int64_t[]){s->columns, s->lanes}, 2, false));
    return add_vector_task(p, &t.base, sizeof t, dnnl_success);
}

const implementation vector_sparse = {STEP_SPARSE, "vector_sparse", plan_sparse};
