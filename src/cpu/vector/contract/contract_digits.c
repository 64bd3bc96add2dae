/* Products of integers that the kernels cannot take at once. An operand wider than a byte, as a
 * difference from a zero point is, becomes two digits of a byte. A sum that could pass 32 bits is
 * cut into slices. Each pair of digits and each slice is then a product of bytes, and a last step
 * adds those exactly. */
#include "cpu/vector/contract/contract.h"

#include "core/integers.h"
#include "cpu/reference/plain.h"

#include <string.h>

enum { BASE = 256, MOST_SLICES = 1 << 12 };

typedef struct {
    view values[2]; /* the low digit first */
    int count;
} digits;

/* `largest` gets a number that is small if, and only if, two digits hold every element. It joins
 * what it holds, if `has_other`. */
static status plan_range(planner *p, const view *v, const int64_t *dims, int rank, view largest,
                         bool has_other)
{
    NEW(step, s);
    epilogue *e = &s->epilogue;
    ir_program *program = &e->program;
    s->kind = STEP_REDUCE;
    e->rank = rank;
    memcpy(e->dims, dims, rank * sizeof *dims);
    const ir_value x = ir_load(program, epilogue_add_view(e, v));
    const ir_value scaled = ir_apply(program, IR_mul, x, ir_scalar(program, 2.0 / BASE));
    ir_value peak = ir_reduce(program, IR_max, ir_apply(program, IR_abs, scaled));
    if (has_other)
        peak = ir_apply(program, IR_max, peak, ir_load(program, epilogue_add_view(e, &largest)));
    ir_store(program, epilogue_add_view(e, &largest), peak);
    return plan_step(p, s);
}

/* f32 holds all that two digits do. */
static status plan_digits(planner *p, const view *v, const int64_t *dims, int rank, digits *out)
{
    *out = (digits){
        {reserve_copy(p, dnnl_u8, v, dims, rank), reserve_copy(p, dnnl_s8, v, dims, rank)}, 2};
    NEW(step, s);
    epilogue *e = &s->epilogue;
    ir_program *program = &e->program;
    s->kind = STEP_MAP;
    e->rank = rank;
    memcpy(e->dims, dims, rank * sizeof *dims);
    const ir_value x = ir_load(program, epilogue_add_view(e, v));
    const ir_value scaled = ir_apply(program, IR_mul, x, ir_scalar(program, 1.0 / BASE));
    const ir_value high = ir_apply(program, IR_floor, scaled);
    const ir_value low = ir_apply(program, IR_linear, high, ir_scalar(program, -BASE), x);
    ir_store(program, epilogue_add_view(e, &out->values[0]), low);
    ir_store(program, epilogue_add_view(e, &out->values[1]), high);
    return plan_step(p, s);
}

/* Keeps one half of the channels, or of the taps along the axis that has more. */
static void keep_half(contract_step *c, bool is_second)
{
    int64_t *length = &c->k;
    int axis = -1;
    for (int i = 0; i < c->spatial_rank; i++)
        if (c->spatial[i].taps > *length)
            length = &c->spatial[axis = i].taps;
    const int64_t grain = axis < 0 && c->word ? c->word : 1;
    const int64_t half = round_up(*length / 2, grain);
    *length = is_second ? *length - half : half;
    if (is_second && axis < 0) {
        c->a.offset += half * c->a.strides[c->batch_rank + 1 + c->spatial_rank];
        c->b.offset += depth_offset(c, half);
    } else if (is_second) {
        c->spatial[axis].padding -= half * c->spatial[axis].dilation;
        c->b.offset += half * c->b.strides[c->batch_rank + 1 + axis];
    }
}

static int count_halvings(contract_step c)
{
    enum { LONGEST_SLICE = 1 << 15 }; /* of u8 by u8 */
    int halvings = 0;
    for (; c.k * count_taps(c.spatial, c.spatial_rank) > LONGEST_SLICE; halvings++) {
        contract_step second = c;
        keep_half(&second, true);
        keep_half(&c, false);
        if (second.k * count_taps(second.spatial, c.spatial_rank) >
            c.k * count_taps(c.spatial, c.spatial_rank))
            c = second;
    }
    return halvings;
}

/* Its slices follow each other along the axis after the epilogue's last. */
static status plan_slices(planner *p, const step *s, const view *a, const view *b, int halvings,
                          view *sums)
{
    const epilogue *e = &s->epilogue;
    const int64_t results = product(e->dims, e->rank);
    *sums = plan_scratch(p, dnnl_s32, results << halvings);
    view_lay_out(sums, e->dims, e->rank);
    COPY_STEP(slice, s);
    for (int number = 0; number < 1 << halvings; number++) {
        slice->contract = s->contract;
        slice->contract.a = *a;
        slice->contract.b = *b;
        for (int i = halvings - 1; i >= 0; i--)
            keep_half(&slice->contract, number >> i & 1);
        epilogue_store_input(&slice->epilogue, sums);
        slice->epilogue.views[0].offset += number * results;
        TRY(plan_step(p, slice));
    }
    sums->strides[e->rank] = results;
    return dnnl_success;
}

static status plan_in_parts(planner *p, const step *s, const digits of[2], int halvings)
{
    NEW(step, total);
    epilogue *e = &total->epilogue;
    ir_program *program = &e->program;
    const int rank = s->epilogue.rank;
    total->kind = halvings ? STEP_REDUCE : STEP_MAP;
    total->reduce.kept_rank = rank;
    e->rank = rank + (halvings > 0);
    memcpy(e->dims, s->epilogue.dims, sizeof e->dims);
    e->dims[rank] = INT64_C(1) << halvings;
    ir_value sum = 0;
    for (int i = 0; i < of[0].count; i++)
        for (int j = 0; j < of[1].count; j++) {
            view sums;
            TRY(plan_slices(p, s, &of[0].values[i], &of[1].values[j], halvings, &sums));
            const ir_value part = ir_load(program, epilogue_add_view(e, &sums));
            const double weight = (i ? BASE : 1) * (j ? BASE : 1);
            /* This formula is never rounded, whatever becomes of its result. */
            sum = i + j ? ir_apply(program, IR_less_product, sum, part, ir_scalar(program, -weight))
                        : part;
        }
    sum = halvings ? ir_reduce(program, IR_add, sum) : sum;
    const int first_view = e->view_count;
    for (int v = 0; v < s->epilogue.view_count; v++)
        e->views[epilogue_add_view(e, &s->epilogue.views[v])].strides[rank] = 0;
    ir_inline(program, &s->epilogue.program, first_view, &sum);
    return plan_step(p, total);
}

static status plan_by_digits(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const int rank = s->epilogue.rank, halvings = count_halvings(*c);
    digits of[2] = {{{c->a}, 1}, {{c->b}, 1}};
    const bool is_wide[] = {dtype_bits(c->a.type) > 8, dtype_bits(c->b.type) > 8};
    if (!dtype_is_integer(c->a.type) || !dtype_is_integer(c->b.type) ||
        !(is_wide[0] || is_wide[1] || halvings))
        return decline("it is no product of wide integers, nor a long one of bytes");
    if (1 << halvings > MOST_SLICES || rank == MAX_RANK || s->epilogue.view_count + 4 > MAX_VIEWS ||
        (is_wide[1] && c->panel) || c->zero_point.value.type)
        return decline("it has too many terms, axes or views, or operands in a special form");
    TRY(check_vector_types(&s->epilogue));
    TRY(offer_vectors(p));
    if (!is_wide[0] && !is_wide[1])
        return plan_in_parts(p, s, of, halvings);

    const view largest = plan_scratch(p, dnnl_s32, 1);
    int64_t dims[2][MAX_RANK];
    contract_operand_dims(s, dims[0], dims[1]);
    for (int i = 0; i < 2; i++)
        if (is_wide[i]) {
            const view *v = i ? &c->b : &c->a;
            drop_repeats(v, dims[i], rank);
            TRY(plan_range(p, v, dims[i], rank, largest, i && is_wide[0]));
            TRY(plan_digits(p, v, dims[i], rank, &of[i]));
        }
    task *const *first = p->last;
    TRY(plan_in_parts(p, s, of, halvings));
    return plan_unless_small(p, *first, &largest, s, &plain_contract);
}

const implementation vector_digits = {STEP_CONTRACT, "vector_digits", plan_by_digits};
