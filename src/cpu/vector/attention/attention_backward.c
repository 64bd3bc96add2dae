/* Attention going backward. P is computed twice, once by the piece that owns the queries and once
 * by the one that owns the keys, so that each gradient has one writer. */
#include "core/integers.h"
#include "cpu/vector/attention/attention.h"
#include "ir/host_scalars.h"
#include "ir/logsumexp.h"

/* The two products: S = Q K^T, and dP = dO V^T. */
enum { QK, DP, SIDES };
static const attention_view by_query[SIDES] = {ATTENTION_QUERIES, ATTENTION_RESULT};
static const attention_view by_key[SIDES] = {ATTENTION_KEYS, ATTENTION_VALUES};

typedef struct {
    _Alignas(CACHE_LINE) float own[SIDES][OWN_ROOM / 2], gradients[SIDES][OWN_ROOM / 2];
    float transposed_others[SIDES][OTHERS_ROOM], others[SIDES][OTHERS_ROOM];
    float products[SIDES][SCORE_ROWS * MOST_OTHERS], spare[SCORE_ROWS * MOST_OTHERS];
    attention_piece piece;
    int sizes[SIDES];
} own_block;

/* Element `which` of each query's statistics or workspace. Queries are the rows or the columns of
 * the scores. */
static tile_ref fetch_by_query(const attention_piece *p, attention_view role, int which,
                               int64_t head, int64_t first, extent size, float *spare)
{
    patch from = patch_from(attention_rows(p, role, head, first), 0, which);
    from.across = 0;
    from = p->owns_keys ? transposed(from) : from;
    return fetch(&p->task->kernels, &from, size, spare);
}

/* Turns S into P, and dP into dS. */
static void differentiate_softmax(own_block *b, int64_t head, int row, extent size,
                                  int64_t first_other)
{
    const attention_piece *p = &b->piece;
    const kernel_set *k = &p->task->kernels;
    const int64_t query = p->owns_keys ? first_other : p->first + row;
    float *const spare = b->spare;
    float *const probabilities = b->products[QK], *const ds = b->products[DP];
    mask_scores(p, head, row, size, first_other, probabilities, spare);
    if (p->task->views[ATTENTION_MASK].type)
        update_tile(k, probabilities, MOST_OTHERS, size, IR_sub,
                    fetch_by_query(p, ATTENTION_WORKSPACE, AT_SHIFT, head, query, size, spare));
    update_tile(k, probabilities, MOST_OTHERS, size, IR_exp_of_difference,
                fetch_by_query(p, ATTENTION_STATISTICS, 0, head, query, size, spare));
    drop_out(p, head, row, size, first_other, ds, spare);
    update_tile(k, ds, MOST_OTHERS, size, IR_sub,
                fetch_by_query(p, ATTENTION_STATISTICS, 1, head, query, size, spare));
    update_tile(k, ds, MOST_OTHERS, size, IR_mul, (tile_ref){probabilities, MOST_OTHERS});
    if (p->owns_keys)
        drop_out(p, head, row, size, first_other, probabilities, spare);
}

/* `head` is that of the queries. */
static void accumulate_block(own_block *b, int64_t head, span block)
{
    const attention_piece *p = &b->piece;
    const attention_task *t = p->task;
    const int count = (int)(block.end - block.first), gradients = p->owns_keys ? SIDES : 1;
    const int64_t others_head =
        p->owns_keys ? head : head / (t->attention.heads / t->attention.key_heads);
    operand_b transposed_others[SIDES], others[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const patch from =
            attention_rows(p, (p->owns_keys ? by_query : by_key)[side], others_head, block.first);
        transposed_others[side] = prepare_others(
            p, transposed(from), (extent){b->sizes[side], count}, b->transposed_others[side]);
        if (side < gradients)
            others[side] =
                prepare_others(p, from, (extent){count, b->sizes[side]}, b->others[side]);
    }
    if (p->owns_keys) {
        const int width = t->kernels.kernel_columns;
        scale_rows(p, b->transposed_others[QK], width,
                   (extent){b->sizes[QK] * (int)ceil_div(count, width), width});
    }
    for (int row = 0; row < p->rows; row += SCORE_ROWS) {
        const extent size = {(int)min64(SCORE_ROWS, p->rows - row), count};
        const span seen = seen_by(p, row, size.rows, block);
        if (seen.first >= seen.end)
            continue;
        for (int side = 0; side < SIDES; side++)
            tile_product((tile_ref){b->own[side] + row * t->pitch, t->pitch}, size.rows,
                         &transposed_others[side], false, b->products[side], MOST_OTHERS);
        differentiate_softmax(b, head, row, size, block.first);
        for (int side = 0; side < gradients; side++)
            tile_product((tile_ref){b->products[SIDES - 1 - side], MOST_OTHERS}, size.rows,
                         &others[side], true, b->gradients[side] + row * t->pitch, t->pitch);
    }
}

/* Keys beyond a sequence's length get zeros. */
static void store_gradient(own_block *b, int side, attention_view which, int rows)
{
    const attention_piece *p = &b->piece;
    const patch to = attention_rows(p, which, p->head, p->first);
    if (side == QK)
        scale_rows(p, b->gradients[side], p->task->pitch, (extent){p->rows, b->sizes[side]});
    p->task->kernels.store(&to, (extent){rows, b->sizes[side]},
                           &(tile_ref){b->gradients[side], p->task->pitch});
}

void differentiate_attention(const void *self, const bindings *buffers, int64_t number)
{
    const attention_task *t = self;
    const attention_step *a = &t->attention;
    PIECE_STATE(own_block, b);
    const attention_piece *p = &b->piece;
    b->piece = place_attention_piece(t, buffers, number);
    const int stored_rows =
        (int)min64(t->own_rows, (p->owns_keys ? a->keys : a->queries) - p->first);
    for (int side = 0; side < SIDES; side++) {
        b->sizes[side] = (int)(side == QK ? a->key_size : a->value_size);
        load_own_rows(p, (p->owns_keys ? by_key : by_query)[side], b->sizes[side], b->own[side]);
        memset(b->gradients[side], 0, sizeof(float) * stored_rows * t->pitch);
    }
    if (!p->owns_keys)
        scale_rows(p, b->own[QK], t->pitch, (extent){p->rows, b->sizes[QK]});

    const int64_t heads = p->owns_keys ? a->heads / a->key_heads : 1;
    const span others = seen_by(p, 0, p->rows, (span){0, p->rows ? p->end : 0});
    for (int64_t head = p->head * heads; head < (p->head + 1) * heads; head++)
        for (int64_t first = others.first; first < others.end; first += t->others)
            accumulate_block(b, head, (span){first, min64(first + t->others, others.end)});

    store_gradient(b, QK, p->owns_keys ? ATTENTION_KEY_GRADIENT : ATTENTION_QUERY_GRADIENT,
                   stored_rows);
    if (p->owns_keys)
        store_gradient(b, DP, ATTENTION_VALUE_GRADIENT, stored_rows);
    for (int row = 0; row < p->rows; row++)
        if (!is_finite_row(b->gradients[QK] + row * t->pitch, b->sizes[QK]) ||
            !is_finite_row(b->gradients[DP] + row * t->pitch, b->sizes[DP]))
            (p->owns_keys ? differentiate_key : differentiate_query)(&p->sequence, p->head,
                                                                     p->first + row);
}
