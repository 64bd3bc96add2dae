/* Attention and rotary embeddings, as ONNX and as com.microsoft define them. */
#include "graph/onnx/operators/attention.h"
#include "core/integers.h"
#include "graph/onnx/operators/indexing.h"

#include <math.h>

/* From [batch, position, heads * size] to [batch, head, position, size], unless it is that. */
static term *split_heads(term *x, int64_t heads)
{
    require_rank(x, "a tensor of heads", 3, 4);
    if (x->shape.rank == 4)
        return x;
    if (heads < 1 || dim(x, 2) % heads)
        refuse(x->graph, "%s does not hold %" PRId64 " heads", shape_print(&x->shape).text, heads);
    return term_move_axis(term_regroup(x, 2, 3, SHAPE(heads, dim(x, 2) / heads)), 2, 1);
}

static term *join_heads(term *x)
{
    return term_regroup(term_move_axis(x, 1, 2), 2, 4, SHAPE(dim(x, 1) * dim(x, 3)));
}

/* The cosines and the sines are [batch, position, pair]. Elements past the pairs stay as they are.
 */
static term *rotate(term *x, term *cosines, term *sines, bool is_interleaved)
{
    require_rank(cosines, "the cosines", 3, 3);
    const int64_t pairs = dim(cosines, 2);
    if (2 * pairs > dim(x, 3))
        refuse(x->graph, "heads of %" PRId64 " have no %" PRId64 " pairs", dim(x, 3), pairs);
    const int side = is_interleaved ? 4 : 3;
    shape angles = SHAPE(dim(cosines, 0), 1, dim(cosines, 1), pairs, pairs);
    angles.dims[side] = 1;
    term *own = term_regroup(term_part(x, 3, 0, 2 * pairs), 3, 4,
                             is_interleaved ? SHAPE(pairs, 2) : SHAPE(2, pairs));
    term *signs = term_parametric(
        IR_linear, term_retype(term_indices(x->graph, &own->shape, side), x->type), 2, -1);
    term *turned =
        term_add(term_mul(own, term_broadcast(term_reshape(cosines, angles), own->shape)),
                 term_mul(term_mul(term_flip(own, side), signs), term_reshape(sines, angles)));
    term *const parts[] = {term_regroup(turned, 3, 5, SHAPE(2 * pairs)),
                           term_part(x, 3, 2 * pairs, dim(x, 3) - 2 * pairs)};
    return term_concat(parts, COUNT(parts), 3);
}

static term *look_up(const call *c, term *table, term *positions)
{
    require_rank(table, "a table of angles", 2, 2);
    return term_take(table, 0, checked_indices(c, positions, dim(table, 0), false));
}

/* com.microsoft's has the positions first, and one of them stands for those that follow it. */
static void embed_rotary(call *c)
{
    term *x = c->in[0], *positions = c->in[c->variant ? 1 : 3];
    term *angles[] = {c->in[1 + c->variant], c->in[2 + c->variant]};
    require_rank(angles[0], "the cosines", 2, 3);
    int64_t heads = integer_attribute(c, "num_heads", 0);
    if (!heads && x->shape.rank == 3)
        heads = dim(x, 2) / max64(2 * dim(angles[0], -1), 1);
    x = split_heads(x, heads);
    if (c->variant && positions->shape.rank < 2)
        positions =
            term_add(term_positions(c->graph, SHAPE(1, dim(x, 2))), only_element(positions));
    const int64_t pairs = integer_attribute(c, "rotary_embedding_dim", 0) / 2;
    for (int i = 0; i < 2; i++) {
        angles[i] = positions ? look_up(c, angles[i], positions) : angles[i];
        require_rank(angles[i], "a tensor of angles", 3, 3);
        if (pairs > 0 && pairs < dim(angles[i], 2))
            angles[i] = term_part(angles[i], 2, 0, pairs);
    }
    x = rotate(x, angles[0], angles[1], integer_attribute(c, "interleaved", 0));
    c->out[0] = c->in[0]->shape.rank == 3 ? join_heads(x) : x;
}

static term *after_past(term *past, term *x)
{
    return past ? term_concat((term *[]){past, x}, 2, 2) : x;
}

static double scale_of(const call *c, const term *queries, bool zero_is_default)
{
    const double usual = 1 / sqrt((double)dim(queries, 3)),
                 scale = real_attribute(c, "scale", usual);
    return scale == 0 && zero_is_default ? usual : scale;
}

static term *additive(term *mask, const term *like)
{
    if (mask->type != anydnn_bool)
        return type_is_whole(mask->type) ? term_cast(mask, like->type) : mask;
    return term_select(mask, term_number(like, 0), term_number(like, -INFINITY));
}

static term *plus_mask(term *mask, term *more)
{
    return mask ? term_add(mask, more) : more;
}

/* Gives the result. With a cap on the scores it goes through `stages`: the scores as they are,
 * capped, masked, and as probabilities. */
static term *attend(const call *c, attention_inputs a, term **stages)
{
    const double cap = real_attribute(c, "softcap", 0);
    if (cap > 0 || stages) {
        term *scores = attention_scores(&a);
        term *capped =
            cap > 0 ? term_times(term_unary(IR_tanh, term_times(scores, 1 / cap)), cap) : scores;
        term *masked = attention_masked(&a, capped), *probabilities = attention_softmax(masked);
        term *const all[] = {scores, capped, masked, probabilities};
        for (int i = 0; stages && i < COUNT(all); i++)
            stages[i] = all[i];
        if (cap > 0)
            return attention_result(&a, probabilities);
    }
    return term_attention(a);
}

void align_window(attention_inputs *a, int64_t past)
{
    const shape s = SHAPE(dim(a->queries, 2), dim(a->keys, 2));
    if (a->lengths || past + s.dims[0] == s.dims[1] || (a->before < 0 && a->after < 0))
        return;
    term_graph *g = a->queries->graph;
    term *ahead = term_sub(term_indices(g, &s, 1), term_plus(term_indices(g, &s, 0), (double)past));
    term *is_seen = term_and(term_is(IR_ge, ahead, a->before < 0 ? -INFINITY : (double)-a->before),
                             term_is(IR_le, ahead, a->after < 0 ? INFINITY : (double)a->after));
    a->mask = plus_mask(a->mask, additive(is_seen, a->queries));
    a->before = a->after = -1;
}

static void attention(call *c)
{
    const int64_t key_heads = integer_attribute(c, "kv_num_heads", 0);
    term *keys = split_heads(c->in[1], key_heads), *mask = c->in[3];
    attention_inputs a = {split_heads(c->in[0], integer_attribute(c, "q_num_heads", 0)),
                          after_past(c->in[4], keys),
                          after_past(c->in[5], split_heads(c->in[2], key_heads))};
    a.scale = scale_of(c, a.queries, false);
    a.before = integer_attribute(c, "left_window_size", -1);
    a.after =
        integer_attribute(c, "is_causal", 0) ? 0 : integer_attribute(c, "right_window_size", -1);
    if (mask) {
        require_rank(mask, "the mask", 1, 4);
        mask = additive(mask, a.queries);
        a.mask = term_pad(mask, mask->shape.rank - 1, 0, max64(dim(a.keys, 2) - dim(mask, -1), 0),
                          term_number(mask, -INFINITY));
    }
    if (c->in[6])
        a.lengths = term_retype(checked_indices(c, term_reshape(c->in[6], SHAPE(dim(keys, 0))),
                                                dim(a.keys, 2) + 1, false),
                                anydnn_s32);
    align_window(&a, dim(a.keys, 2) - dim(keys, 2));
    term *stages[4] = {0};
    term *y = attend(c, a, wants_output(c, 3) ? stages : NULL);
    c->out[0] = c->in[0]->shape.rank == 3 ? join_heads(y) : y;
    c->out[1] = a.keys;
    c->out[2] = a.values;
    c->out[3] = stages[integer_attribute(c, "qk_matmul_output_mode", 0)];
}

/* Which keys a padding mask lets be seen. It has a row for each sequence, or a matrix; or else the
 * ends of all sequences, which their starts may follow. */
static term *padding_mask(const call *c, term *mask, const term *keys)
{
    require_rank(mask, "the padding mask", 1, 3);
    if (mask->shape.rank > 1)
        return term_regroup(term_is(IR_gt, mask, 0), 1, 1,
                            mask->shape.rank == 2 ? SHAPE(1, 1) : SHAPE(1));
    const int64_t batch = dim(keys, 0);
    term *at = term_positions(c->graph, SHAPE(dim(keys, 2)));
    term *ends = term_part(mask, 0, 0, min64(batch, dim(mask, 0)));
    term *is_seen = term_compare(IR_lt, at, term_along(ends, 4, 0));
    if (dim(mask, 0) != 2 * batch)
        return is_seen;
    term *starts = term_part(mask, 0, batch, batch);
    return term_and(is_seen, term_compare(IR_ge, at, term_along(starts, 4, 0)));
}

/* Sets output 0, and gives the keys and values with their past. Input 5 is a bias of the scores. */
static attention_inputs attend_padded(call *c, term *heads[3], term *past[2], term *padding)
{
    attention_inputs a = {heads[0],
                          after_past(past[0], heads[1]),
                          after_past(past[1], heads[2]),
                          c->in[5],
                          .scale = scale_of(c, heads[0], true),
                          -1,
                          integer_attribute(c, "unidirectional", 0) ? 0 : -1};
    const double hidden = real_attribute(c, "mask_filter_value", -10000);
    if (padding)
        a.mask = plus_mask(a.mask,
                           term_select(padding_mask(c, padding, a.keys), term_number(a.queries, 0),
                                       term_number(a.queries, hidden)));
    align_window(&a, dim(a.keys, 2) - dim(heads[1], 2));
    c->out[0] = join_heads(term_attention(a));
    return a;
}

static void project_and_attend(call *c)
{
    require_rank(c->in[0], "the input", 3, 3);
    require_rank(c->in[1], "the weights", 2, 2);
    term *all = term_product(c->in[0], c->in[1]), *heads[3], *past[2] = {0};
    all = c->in[2] ? term_add(all, term_per_axis(c->in[2], all, 2)) : all;
    const integer_list widths = integers_of(c, "qkv_hidden_sizes", -1);
    int64_t start = 0;
    for (int i = 0; i < 3; i++) {
        const int64_t width = widths.count == 3 ? widths.at[i] : dim(all, 2) / 3;
        if (width < 1 || width > dim(all, 2) - start)
            refuse(c->graph, "the weights do not hold queries, keys and values");
        heads[i] =
            split_heads(term_part(all, 2, start, width), integer_attribute(c, "num_heads", 0));
        start += width;
    }
    for (int i = 0; i < 2 && c->in[4]; i++) {
        require_rank(c->in[4], "the past", 5, 5);
        if (dim(c->in[4], 0) != 2)
            refuse(c->graph, "the past does not hold keys and values");
        past[i] = term_regroup(term_part(c->in[4], 0, i, 1), 0, 1, (shape){0});
    }
    const attention_inputs a = attend_padded(c, heads, past, c->in[3]);
    if (wants_output(c, 1))
        c->out[1] = term_concat((term *[]){term_regroup(a.keys, 0, 0, SHAPE(1)),
                                           term_regroup(a.values, 0, 0, SHAPE(1))},
                                2, 0);
}

static void multi_head_attention(call *c)
{
    term *x[3];
    int64_t start = 0;
    for (int i = 0; i < 3; i++) {
        require_rank(x[i] = c->in[i], "a tensor of heads", 3, 4);
        const int64_t width = x[i]->shape.rank == 3 ? dim(x[i], 2) : dim(x[i], 1) * dim(x[i], 3);
        if (c->in[3] && start + width > term_count(c->in[3]))
            refuse(c->graph, "the bias is too short");
        if (c->in[3] && x[i]->shape.rank == 3)
            x[i] = term_add(x[i], term_part(term_along(c->in[3], 1, 0), 0, start, width));
        x[i] = split_heads(x[i], integer_attribute(c, "num_heads", 0));
        start += width;
    }
    const attention_inputs a = attend_padded(c, x, c->in + 6, c->in[4]);
    c->out[1] = a.keys;
    c->out[2] = a.values;
}

/* A cache with room for the whole sequence is updated where it lies. A shorter one grows. */
static term *append_to_cache(const call *c, term *past, term *rows, term *starts)
{
    if (!past)
        return rows;
    require_rank(past, "the cache", 4, 4);
    term *total = only_element(c->in[6]);
    const int64_t room =
        only_integer(term_binary(IR_max, total, term_number(total, (double)dim(past, 2))));
    return write_rows(c, term_pad(past, 2, 0, room - dim(past, 2), term_number(past, 0)), rows, 2,
                      starts, false);
}

static void group_query_attention(call *c)
{
    const int64_t heads = integer_attribute(c, "num_heads", 0),
                  key_heads = integer_attribute(c, "kv_num_heads", 0);
    if (min64(heads, key_heads) < 1 || max64(heads, key_heads) > INT32_MAX ||
        !c->in[1] != !c->in[2])
        refuse(c->graph, "the numbers of heads are out of range, or keys come without values");
    term *q = split_heads(c->in[0], c->in[1] ? heads : heads + 2 * key_heads);
    require_rank(c->in[0], "the query", 3, 3);
    term *k = c->in[1] ? split_heads(c->in[1], key_heads) : term_part(q, 1, heads, key_heads);
    term *v =
        c->in[1] ? split_heads(c->in[2], key_heads) : term_part(q, 1, heads + key_heads, key_heads);
    q = term_part(q, 1, 0, heads);
    /* A prompt that is padded at its end has fewer keys than queries, and still starts at 0. */
    term *lasts = term_widen(term_reshape(c->in[5], SHAPE(dim(q, 0))));
    term *starts = term_unary(IR_relu, term_plus(lasts, 1 - (double)dim(q, 2)));
    if (integer_attribute(c, "do_rotary", 0)) {
        if (!c->in[7] || !c->in[8])
            refuse(c->graph, "do_rotary needs cosines and sines");
        term *positions = c->in[9] ? c->in[9]
                                   : term_add(term_along(starts, 2, 0),
                                              term_positions(c->graph, SHAPE(dim(q, 2))));
        term *cosines = look_up(c, c->in[7], positions), *sines = look_up(c, c->in[8], positions);
        q = rotate(q, cosines, sines, integer_attribute(c, "rotary_interleaved", 0));
        k = rotate(k, cosines, sines, integer_attribute(c, "rotary_interleaved", 0));
    }
    const int64_t window = integer_attribute(c, "local_window_size", -1);
    attention_inputs a = {q,
                          append_to_cache(c, c->in[3], k, starts),
                          append_to_cache(c, c->in[4], v, starts),
                          .lengths =
                              term_round_to(term_plus(starts, (double)dim(q, 2)), anydnn_s32),
                          scale_of(c, q, true),
                          window > 0 ? window - 1 : -1,
                          0};
    if (c->in[10]) {
        require_rank(c->in[10], "the bias", 4, 4);
        a.mask = term_pad(c->in[10], 3, 0, dim(a.keys, 2) - dim(c->in[10], 3),
                          term_number(c->in[10], 0));
    }
    c->out[0] = join_heads(attend(c, a, NULL));
    c->out[1] = a.keys;
    c->out[2] = a.values;
}

const onnx_operator attention_operators[] = {
    {"Attention", 23, "FFFtffi", 4,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode=0|1|2|3 scale softcap "
     "softmax_precision "
     "left_window_size right_window_size",
     attention},
    {"RotaryEmbedding", 23, "FFFi", 1, "interleaved num_heads rotary_embedding_dim", embed_rotary},
    {0},
};

const onnx_operator microsoft_attention_operators[] = {
    {"RotaryEmbedding", 1, "FIFF", 1,
     "interleaved is_packed_batching=0 num_heads rotary_embedding_dim scale=0|1", embed_rotary,
     true},
    {"Attention", 1, "HHhihh", 2,
     "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 qkv_hidden_sizes "
     "rotary_embedding_dim scale unidirectional",
     project_and_attend},
    {"MultiHeadAttention", 1, "HHHhihhh", 3, "mask_filter_value num_heads scale unidirectional",
     multi_head_attention},
    {"GroupQueryAttention", 1, "HhhhhIIhhih", 3,
     "causal=1 do_rotary k_quant_type=NONE kv_num_heads local_window_size num_heads "
     "qk_norm_epsilon qk_output=0 "
     "rotary_interleaved scale sliding_window_cache=0 smooth_softmax=0|-1 softcap "
     "v_quant_type=NONE",
     group_query_attention},
    {0},
};
