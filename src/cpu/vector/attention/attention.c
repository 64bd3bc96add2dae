/* Plans attention, and has what its two directions share. */
#include "cpu/vector/attention/attention.h"

#include "core/integers.h"
#include "ir/host_scalars.h"
#include "ir/logsumexp.h"

#include <float.h>

/* The most blocks that an f32 sum can take before its error could near 1e-3. */
enum { MOST_BLOCKS = 1 << 14 };

attention_piece place_attention_piece(const attention_task *t, const bindings *buffers,
                                      int64_t number)
{
    const attention_step *a = &t->attention;
    const int64_t query_pieces = a->heads * t->query_blocks;
    const int64_t pieces = query_pieces + a->key_heads * t->key_blocks;
    attention_piece p = {t, attention_sequence(&t->given, t->given_views, buffers, number / pieces),
                         .owns_keys = number % pieces >= query_pieces};
    number = number % pieces - (p.owns_keys ? query_pieces : 0);
    const int64_t blocks = p.owns_keys ? t->key_blocks : t->query_blocks;
    p.head = number / blocks;
    p.first = number % blocks * t->own_rows;

    const int64_t length = p.sequence.length, shift = p.sequence.shift;
    p.rows = (int)max64(min64(t->own_rows, (p.owns_keys ? length : a->queries) - p.first), 0);
    p.row_step = !t->rows_are_heads;
    p.low = p.first * p.row_step + (p.owns_keys ? -shift - a->after : shift - a->before);
    p.high = p.low + a->before + a->after + 1;
    p.end = p.owns_keys ? a->queries : length;
    return p;
}

patch attention_rows(const attention_piece *p, attention_view which, int64_t head, int64_t first)
{
    const view *v = &p->task->views[which];
    return patch_of(v, p->sequence.buffers,
                    view_offset_at(v, (const int64_t[]){p->sequence.batch, head, first}, 3),
                    v->strides[2], v->strides[3]);
}

void update_tile(const kernel_set *k, float *x, int pitch, extent size, int op, tile_ref operand)
{
    k->apply(op, &(application){{&(tile_ref){x, pitch}, &operand, &operand}}, size, x, pitch);
}

void load_own_rows(const attention_piece *p, attention_view which, int columns, float *out)
{
    const patch from = attention_rows(p, which, p->head, p->first);
    p->task->kernels.load(&from, (extent){p->rows, columns}, out, p->task->pitch);
}

void scale_rows(const attention_piece *p, float *rows, int pitch, extent size)
{
    const float scale = p->sequence.scale;
    update_tile(&p->task->kernels, rows, pitch, size, IR_mul, splat_of(&scale));
}

operand_b prepare_others(const attention_piece *p, patch source, extent size, float *room)
{
    const attention_task *t = p->task;
    return prepare_operand_b(&t->products, source, size,
                             t->views[ATTENTION_WORKSPACE].type ? t->own_rows : p->rows, room);
}

bool is_finite_row(const float *row, int columns)
{
    float zero = 0;
#pragma omp simd reduction(+ : zero)
    for (int i = 0; i < columns; i++)
        zero += 0 * row[i];
    return zero == 0;
}

span seen_by(const attention_piece *p, int row, int count, span limits)
{
    return (span){max64(limits.first, p->low + row * p->row_step),
                  min64(limits.end, p->high + (row + count - 1) * p->row_step)};
}

static void add_mask(const kernel_set *k, float *scores, extent size, tile_ref mask)
{
    static const float large = FLT_MAX / LARGEST_MASKED_PRODUCT;
    const tile_ref products = {scores, MOST_OTHERS}, headroom = splat_of(&large);
    k->apply((ir_op)IR_masked_score, &(application){{&products, &mask, &headroom}}, size, scores,
             MOST_OTHERS);
}

/* Of a view that has an element for each score. */
static patch by_score(const attention_piece *p, attention_view which, int64_t head, int row,
                      int64_t first_other)
{
    const patch whole = attention_rows(p, which, head, 0);
    return patch_from(p->owns_keys ? transposed(whole) : whole, p->first + row, first_other);
}

void drop_out(const attention_piece *p, int64_t head, int row, extent size, int64_t first_other,
              float *values, float *spare)
{
    if (!p->task->views[ATTENTION_KEPT].type)
        return;
    const kernel_set *k = &p->task->kernels;
    const patch kept = by_score(p, ATTENTION_KEPT, head, row, first_other);
    const float scale = p->task->attention.kept_scale;
    update_tile(k, values, MOST_OTHERS, size, IR_mul, fetch(k, &kept, size, spare));
    update_tile(k, values, MOST_OTHERS, size, IR_mul, splat_of(&scale));
}

void mask_scores(const attention_piece *p, int64_t head, int row, extent size, int64_t first_other,
                 float *scores, float *spare)
{
    const kernel_set *k = &p->task->kernels;
    if (p->task->views[ATTENTION_MASK].type) {
        const patch mask = by_score(p, ATTENTION_MASK, head, row, first_other);
        add_mask(k, scores, size, fetch(k, &mask, size, spare));
    }
    for (int i = 0; i < size.rows; i++, scores += MOST_OTHERS) {
        const span seen = seen_by(p, row + i, 1, (span){first_other, first_other + size.columns});
        for (int64_t j = 0; j < min64(seen.first - first_other, size.columns); j++)
            scores[j] = -INFINITY;
        for (int64_t j = max64(seen.end - first_other, 0); j < size.columns; j++)
            scores[j] = -INFINITY;
    }
}

/* Makes the heads that share a KV head into rows, so that they read it once. */
static void take_heads_as_rows(attention_task *t)
{
    static const attention_view by_query[] = {ATTENTION_QUERIES, ATTENTION_RESULT, ATTENTION_MASK,
                                              ATTENTION_KEPT};
    attention_step *a = &t->attention;
    t->rows_are_heads = true;
    a->queries = a->heads / a->key_heads;
    a->heads = a->key_heads;
    for (int i = 0; i < COUNT(by_query); i++) {
        int64_t *strides = t->views[by_query[i]].strides;
        strides[2] = strides[1];
        strides[1] *= a->queries;
    }
}

static status plan_attention(planner *p, const step *s)
{
    attention_task t = {
        {.cpu.run_piece = s->attention.is_backward ? differentiate_attention : attend},
        choose_kernels(),
        s->attention};
    const attention_step *a = &t.attention;
    t.given = s->attention;
    memcpy(t.views, s->epilogue.views, sizeof t.views);
    memcpy(t.given_views, t.views, sizeof t.views);
    for (int i = 0; i < ATTENTION_VIEWS; i++) {
        const dtype type = t.views[i].type;
        if (i != ATTENTION_LENGTHS && i != ATTENTION_KEPT && type && type != dnnl_f32 &&
            type != dnnl_f16 && type != dnnl_bf16)
            return decline("the step has %s elements", dtype_name(type));
    }
    if (a->queries == 1 && !a->is_backward)
        take_heads_as_rows(&t);

    t.pitch = (int)round_up(max64(max64(a->key_size, a->value_size), 1), WIDEST_PANEL);
    /* Going backward, a piece holds twice as many blocks. */
    const int room = a->is_backward ? 2 * t.pitch : t.pitch;
    t.own_rows = OWN_ROOM / room;
    t.others = (int)max64(OTHERS_ROOM / room / WIDEST_PANEL, 1) * WIDEST_PANEL;
    const int64_t most_terms =
        max64(a->keys, a->is_backward ? a->queries * a->heads / a->key_heads : 0);
    if (most_terms > (int64_t)MOST_BLOCKS * t.others)
        return decline("a sum of %" PRId64 " terms is too long for f32", most_terms);
    t.query_blocks = ceil_div(a->queries, t.own_rows);
    t.key_blocks = a->is_backward ? ceil_div(a->keys, t.own_rows) : 0;
    t.base.cpu.piece_count = a->batches * (a->heads * t.query_blocks + a->key_heads * t.key_blocks);
    t.base.cost = (double)(a->batches * a->heads) * (double)(a->queries + KERNEL_ROWS) *
                  (double)a->keys * t.pitch / 2;
    const status created = create_tile_products(&t.kernels, &t.base, &t.products);
    return add_vector_task(p, &t.base, sizeof t, created ? created : offer_vectors(p));
}

const implementation vector_attention = {STEP_ATTENTION, "vector_attention", plan_attention};
