/* Attention going forward, with an online softmax over blocks of keys. */
#include "core/integers.h"
#include "cpu/vector/attention/attention.h"
#include "ir/host_scalars.h"
#include "ir/logsumexp.h"

typedef struct {
    _Alignas(CACHE_LINE) float queries[OWN_ROOM], sums[OWN_ROOM];
    float keys[OTHERS_ROOM], values[OTHERS_ROOM], scores[SCORE_ROWS * MOST_OTHERS],
        spare[SCORE_ROWS * MOST_OTHERS];
    double largest[MOST_OWN_ROWS], totals[MOST_OWN_ROWS];
    attention_piece piece;
} query_block;

/* Turns scores into unnormalised P, and rescales the rows' sums so far to the new maximum. */
static void online_softmax(query_block *b, int row, extent size)
{
    const attention_task *t = b->piece.task;
    double earlier[SCORE_ROWS];
    const tile_ref scores = {b->scores, MOST_OTHERS};
    memcpy(earlier, b->largest + row, size.rows * sizeof *earlier);
    t->kernels.reduce_rows(IR_max, &scores, size, b->largest + row, false);

    float bases[SCORE_ROWS], decays[SCORE_ROWS];
    for (int i = 0; i < size.rows; i++) {
        bases[i] = b->largest[row + i] == -INFINITY ? 0 : (float)b->largest[row + i];
        decays[i] = earlier[i] == bases[i] ? 1 : expf((float)earlier[i] - bases[i]);
        b->totals[row + i] *= decays[i];
    }
    update_tile(&t->kernels, b->scores, MOST_OTHERS, size, IR_exp_of_difference,
                splat_of_rows(bases));
    t->kernels.reduce_rows(IR_add, &scores, size, b->totals + row, false);
    update_tile(&t->kernels, b->sums + row * t->pitch, t->pitch,
                (extent){size.rows, (int)t->attention.value_size}, IR_mul, splat_of_rows(decays));
}

static void attend_to_block(query_block *b, span block)
{
    const attention_piece *p = &b->piece;
    const attention_task *t = p->task;
    const attention_step *a = &t->attention;
    const int64_t key_head = p->head / (a->heads / a->key_heads);
    const int count = (int)(block.end - block.first);
    operand_b keys =
        prepare_others(p, transposed(attention_rows(p, ATTENTION_KEYS, key_head, block.first)),
                       (extent){(int)a->key_size, count}, b->keys);
    operand_b values = prepare_others(p, attention_rows(p, ATTENTION_VALUES, key_head, block.first),
                                      (extent){count, (int)a->value_size}, b->values);
    for (int row = 0; row < p->rows; row += SCORE_ROWS) {
        const int rows = (int)min64(SCORE_ROWS, p->rows - row);
        const span seen = seen_by(p, row, rows, block);
        if (seen.first >= seen.end)
            continue;
        /* A causal mask often hides the block's end. */
        const extent size = {rows, (int)(seen.end - block.first)};
        keys.size.columns = values.size.rows = size.columns;
        tile_product((tile_ref){b->queries + row * t->pitch, t->pitch}, rows, &keys, false,
                     b->scores, MOST_OTHERS);
        mask_scores(p, p->head, row, size, block.first, b->scores, b->spare);
        online_softmax(b, row, size);
        drop_out(p, p->head, row, size, block.first, b->scores, b->spare);
        tile_product((tile_ref){b->scores, MOST_OTHERS}, rows, &values, true,
                     b->sums + row * t->pitch, t->pitch);
    }
}

static void store_results(query_block *b)
{
    const attention_piece *p = &b->piece;
    const attention_task *t = p->task;
    const extent size = {p->rows, (int)t->attention.value_size};
    float shares[MOST_OWN_ROWS];
    for (int row = 0; row < p->rows; row++)
        shares[row] = b->totals[row] == 0 ? 0 : (float)(1 / b->totals[row]);
    update_tile(&t->kernels, b->sums, t->pitch, size, IR_mul, splat_of_rows(shares));
    const patch result = attention_rows(p, ATTENTION_RESULT, p->head, p->first);
    t->kernels.store(&result, size, &(tile_ref){b->sums, t->pitch});
}

/* Stores a query's workspace, or recomputes the query in double if f32 was not enough. */
static void finish_query(const query_block *b, int row)
{
    const attention_piece *p = &b->piece;
    const attention_task *t = p->task;
    const int64_t own = p->first + row, query = t->rows_are_heads ? 0 : own;
    const int64_t head = t->rows_are_heads ? p->head * t->attention.queries + own : p->head;
    const bool has_mask = t->views[ATTENTION_MASK].type;
    const bool is_training = t->views[ATTENTION_WORKSPACE].type;
    const float row_max = (float)b->largest[row];
    if (!f32_suffices(row_max, has_mask, is_training) ||
        !is_finite_row(b->sums + row * t->pitch, (int)t->attention.value_size)) {
        attend_query(&p->sequence, head, query);
    } else if (is_training) {
        const double total = b->totals[row];
        const float shift = total != 0 && absorbs_products(row_max) ? row_max : 0;
        const float saved[WORKSPACE_PER_QUERY] = {
            [AT_LOGSUMEXP] = total == 0 ? INFINITY : (float)(row_max - shift + log(total)),
            [AT_SHIFT] = shift};
        memcpy(workspace_of(&p->sequence, head, query), saved, sizeof saved);
    }
}

void attend(const void *self, const bindings *buffers, int64_t number)
{
    const attention_task *t = self;
    PIECE_STATE(query_block, b);
    const attention_piece *p = &b->piece;
    b->piece = place_attention_piece(t, buffers, number);
    load_own_rows(p, ATTENTION_QUERIES, (int)t->attention.key_size, b->queries);
    scale_rows(p, b->queries, t->pitch, (extent){p->rows, (int)t->attention.key_size});
    memset(b->sums, 0, sizeof *b->sums * p->rows * t->pitch);
    for (int row = 0; row < p->rows; row++) {
        b->largest[row] = -INFINITY;
        b->totals[row] = 0;
    }
    const span keys = seen_by(p, 0, p->rows, (span){0, p->end});
    for (int64_t first = keys.first; first < keys.end; first += t->others)
        attend_to_block(b, (span){first, min64(first + t->others, keys.end)});
    store_results(b);
    for (int row = 0; row < p->rows; row++)
        finish_query(b, row);
}
