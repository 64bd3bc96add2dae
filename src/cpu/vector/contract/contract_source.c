/* Copies a product's `a` into the form that the kernel reads, unless it has that already. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/contract/contract.h"

#include <string.h>

/* Stores `count` words along K. `high` is null where there is no second element. */
static status plan_words(planner *p, step *copy, int64_t count, const view *low, const view *high,
                         const view *to)
{
    epilogue *e = &copy->epilogue;
    ir_program *program = &e->program;
    *program = (ir_program){0};
    e->view_count = 0;
    e->dims[e->rank - 1] = count;
    /* A pair of bytes is below 2^24, so floats compute its bits exactly. */
    const ir_value lower = ir_load(program, epilogue_add_view(e, low));
    ir_value upper = high ? ir_load(program, epilogue_add_view(e, high)) : ir_scalar(program, 0);
    if (low->type == dnnl_s8)
        upper = ir_apply(program, IR_add, upper,
                         ir_apply(program, IR_lt, lower, ir_scalar(program, 0)));
    ir_store(program, epilogue_add_view(e, to),
             ir_apply(program, IR_linear, upper, ir_scalar(program, 1 << 16), lower));
    return count ? plan_step(p, copy) : dnnl_success;
}

static status plan_pairs(planner *p, contract_task *t, const int64_t *dims, int rank)
{
    const int64_t paired = t->product.k / 2;
    NEW(step, copy);
    copy->kind = STEP_MAP;
    copy->epilogue.rank = rank;
    memcpy(copy->epilogue.dims, dims, rank * sizeof *dims);
    view low = t->product.a, high = low;
    view to = t->product.a = reserve_copy(p, dnnl_s32, &low, dims, rank);
    high.offset += t->words * low.strides[rank - 1];
    TRY(plan_words(p, copy, paired, &low, &high, &to));
    low.offset += paired * low.strides[rank - 1];
    to.offset += paired;
    return plan_words(p, copy, t->words - paired, &low, NULL, &to);
}

/* Pixels of a few bytes, each to a word. Vectors along so short a K would be almost empty. */
typedef struct {
    vector_task base;
    view from, to;
    int64_t dims[MAX_RANK];
    int rank;
    uint32_t flipped_bits;
} pixel_task;

static void widen_pixels(const void *self, const bindings *buffers, int64_t line)
{
    const pixel_task *t = self;
    const int last = t->rank - 2;
    int64_t index[MAX_RANK];
    unravel(line, t->dims, last, index);
    const uint8_t *from =
        (uint8_t *)address_of(buffers, t->from.slot) + view_offset_at(&t->from, index, last);
    uint32_t *to = patch_of(&t->to, buffers, view_offset_at(&t->to, index, last), 0, 0).start;
    const int64_t count = t->dims[last], pitch = t->from.strides[last], k = t->dims[last + 1];
    const int64_t second = min64(1, k - 1) * t->from.strides[last + 1],
                  third = (k - 1) * t->from.strides[last + 1];
    const uint32_t flipped_bits = t->flipped_bits;
    for (int64_t i = 0; i < count; i++, from += pitch)
        to[i] = (from[0] | from[second] << 8 | from[third] << 16) ^ flipped_bits;
}

static status plan_pixels(planner *p, const contract_task *t, const view *from, const int64_t *dims,
                          int rank)
{
    pixel_task copy = {{.cpu = {.run_piece = widen_pixels, product(dims, rank - 2)},
                        (double)product(dims, rank) * 8},
                       *from,
                       t->product.a,
                       .rank = rank,
                       t->a_shift * 0x01010101U};
    memcpy(copy.dims, dims, rank * sizeof *dims);
    return add_vector_task(p, &copy.base, sizeof copy, dnnl_success);
}

/* The weights have zeros for what pads the last word, so that may hold anything. */
static status plan_bytes(planner *p, contract_task *t, int64_t *dims, int rank)
{
    const view given = t->product.a;
    dims[rank - 1] = 4 * t->words;
    t->product.a = reserve_copy(p, t->a_shift ? dnnl_u8 : given.type, &given, dims, rank);
    dims[rank - 1] = t->product.k;
    if (t->product.k < 4)
        return plan_pixels(p, t, &given, dims, rank);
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

status plan_product_source(planner *p, contract_task *t, const step *s)
{
    contract_step *c = &t->product;
    const int rank = s->epilogue.rank;
    const dtype type = t->format == WORD_F32 ? dnnl_f32 : c->a.type;
    int64_t dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, dims, b_dims);
    drop_repeats(&c->a, dims, rank);
    TRY(offer_vectors(p));
    if (t->format == WORD_2_S16) {
        dims[rank - 1] = t->words;
        return plan_pairs(p, t, dims, rank);
    }
    if (t->format == WORD_4_BYTES && (t->a_shift || c->k % 4))
        return plan_bytes(p, t, dims, rank);
    return c->a.type == type && is_contiguous_in_k(c) ? dnnl_success
                                                      : plan_copy_as(p, type, &c->a, dims, rank);
}
