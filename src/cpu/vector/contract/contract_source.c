/* Copies a product's `a` into the form that the kernel reads, unless it has that already. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

/* Rows of bytes, each on its way into words. */
typedef struct {
    vector_task base;
    view from, to;
    int64_t dims[MAX_RANK]; /* of the bytes */
    int rank;
    int64_t rows_per_piece;
    word_format format;
    uint32_t flipped_bits;
} word_task;

/* Pixels of under four bytes, each to a word. */
static void widen_pixels(const word_task *t, const uint8_t *from, uint32_t *to, int64_t count)
{
    const int last = t->rank - 2;
    const int64_t pitch = t->from.strides[last], k = t->dims[last + 1];
    const int64_t second = min64(1, k - 1) * t->from.strides[last + 1],
                  third = (k - 1) * t->from.strides[last + 1];
    const uint32_t flipped_bits = t->flipped_bits;
    for (int64_t i = 0; i < count; i++, from += pitch)
        to[i] = (from[0] | from[second] << 8 | from[third] << 16) ^ flipped_bits;
}

/* Contiguous rows, of at least a word. */
static void flip_rows(const word_task *t, const uint8_t *from, uint32_t *to, int64_t count)
{
    const int last = t->rank - 2;
    const int64_t k = t->dims[last + 1];
    const uint8_t flipped_bits = t->flipped_bits;
    for (uint8_t *out = (uint8_t *)to; count--;
         from += t->from.strides[last], out += t->to.strides[last]) {
#pragma omp simd
        for (int64_t i = 0; i < k; i++)
            out[i] = from[i] ^ flipped_bits;
    }
}

/* `sign` is the bit that an element's sign is extended from, or 0. */
static inline void pair_row(const uint8_t *from, int64_t stride, int64_t k, uint16_t sign,
                            uint32_t *to)
{
    const int64_t words = (k + 1) / 2;
#define WIDENED(i) (uint32_t)(uint16_t)((from[(i)*stride] ^ sign) - sign)
#pragma omp simd
    for (int64_t i = 0; i < k / 2; i++)
        to[i] = WIDENED(i) | WIDENED(i + words) << 16;
    if (k % 2)
        to[words - 1] = WIDENED(words - 1);
#undef WIDENED
}

static void pair_rows(const word_task *t, const uint8_t *from, uint32_t *to, int64_t count)
{
    const int last = t->rank - 2;
    const int64_t k = t->dims[last + 1], stride = t->from.strides[last + 1];
    const uint16_t sign = t->from.type == dnnl_s8 ? 0x80 : 0;
    for (; count--; from += t->from.strides[last], to += t->to.strides[last])
        if (stride == 1 && !sign)
            pair_row(from, 1, k, 0, to);
        else if (stride == 1)
            pair_row(from, 1, k, 0x80, to);
        else
            pair_row(from, stride, k, sign, to);
}

static void make_words(const void *self, const bindings *buffers, int64_t piece)
{
    const word_task *t = self;
    const int last = t->rank - 2;
    const int64_t pieces = ceil_div(t->dims[last], t->rows_per_piece);
    int64_t index[MAX_RANK];
    unravel(piece / pieces, t->dims, last, index);
    index[last] = piece % pieces * t->rows_per_piece;
    const uint8_t *from =
        patch_of(&t->from, buffers, view_offset_at(&t->from, index, last + 1), 0, 0).start;
    uint32_t *to = patch_of(&t->to, buffers, view_offset_at(&t->to, index, last + 1), 0, 0).start;
    const int64_t count = min64(t->rows_per_piece, t->dims[last] - index[last]);
    if (t->format == WORD_2_S16)
        pair_rows(t, from, to, count);
    else
        (t->dims[last + 1] < 4 ? widen_pixels : flip_rows)(t, from, to, count);
}

/* Into the task's `a`, from bytes of these dimensions. */
static status plan_words(planner *p, const contract_task *t, const view *from, const int64_t *dims,
                         int rank)
{
    enum { PIECE_BYTES = 8 << 10 };
    const int64_t rows = max64(PIECE_BYTES / dims[rank - 1], 1);
    word_task copy = {{.cpu = {.run_piece = make_words},
                       (double)product(dims, rank - 1) * (double)(dims[rank - 1] + 24)},
                      *from,
                      t->product.a,
                      .rank = rank,
                      rows,
                      t->format,
                      t->a_shift * 0x01010101U};
    memcpy(copy.dims, dims, rank * sizeof *dims);
    int64_t *const length = &copy.dims[rank - 2];
    for (int axis = rank - 3;
         axis >= 0 && copy.from.strides[axis] == copy.from.strides[rank - 2] * *length &&
         copy.to.strides[axis] == copy.to.strides[rank - 2] * *length;
         axis--) {
        *length *= copy.dims[axis];
        copy.dims[axis] = 1;
    }
    copy.base.cpu.piece_count = product(copy.dims, rank - 2) * ceil_div(*length, rows);
    return add_vector_task(p, &copy.base, sizeof copy, dnnl_success);
}

static status plan_pairs(planner *p, contract_task *t, int64_t *dims, int rank)
{
    const view given = t->product.a;
    dims[rank - 1] = t->words;
    t->product.a = reserve_copy(p, dnnl_s32, &given, dims, rank);
    dims[rank - 1] = t->product.k;
    return plan_words(p, t, &given, dims, rank);
}

/* The weights have zeros for what pads the last word, so that may hold anything. */
static status plan_bytes(planner *p, contract_task *t, int64_t *dims, int rank)
{
    const view given = t->product.a;
    dims[rank - 1] = 4 * t->words;
    t->product.a = reserve_copy(p, t->a_shift ? dnnl_u8 : given.type, &given, dims, rank);
    dims[rank - 1] = t->product.k;
    if (t->product.k < 4 || given.strides[rank - 1] == 1)
        return plan_words(p, t, &given, dims, rank);
    NEW(step, copy);
    epilogue *e = &copy->epilogue;
    copy->kind = STEP_MAP;
    e->rank = rank;
    memcpy(e->dims, dims, rank * sizeof *dims);
    ir_value value = ir_load(&e->program, epilogue_add_view(e, &given));
    if (t->a_shift)
        value = ir_apply(&e->program, IR_add, value, ir_scalar(&e->program, t->a_shift));
    ir_store(&e->program, epilogue_add_view(e, &t->product.a), value);
    return plan_step(p, copy);
}

/* Along an axis with one tap, a copy needs only the positions that are read. */
static void leave_out_unread(contract_step *c, int64_t *dims, const int64_t *outputs)
{
    for (int i = 0, axis = c->batch_rank + 1; i < c->spatial_rank; i++, axis++) {
        sliding_axis *a = &c->spatial[i];
        if (a->taps > 1 || a->padding != 0 || (outputs[axis] - 1) * a->stride >= a->extent ||
            outputs[axis] == 1)
            continue;
        c->a.strides[axis] *= a->stride;
        a->stride = 1;
        dims[axis] = a->extent = outputs[axis];
    }
}

status plan_product_source(planner *p, contract_task *t, const step *s)
{
    contract_step *c = &t->product;
    const int rank = s->epilogue.rank;
    const dtype type = t->format == WORD_F32 ? dnnl_f32 : c->a.type;
    int64_t dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, dims, b_dims);
    leave_out_unread(c, dims, s->epilogue.dims);
    drop_repeats(&c->a, dims, rank);
    TRY(offer_vectors(p));
    if (t->format == WORD_2_S16)
        return plan_pairs(p, t, dims, rank);
    if (t->format == WORD_4_BYTES && (t->a_shift || c->k % 4))
        return plan_bytes(p, t, dims, rank);
    return c->a.type == type && is_contiguous_in_k(c) ? dnnl_success
                                                      : plan_copy_as(p, type, &c->a, dims, rank);
}
