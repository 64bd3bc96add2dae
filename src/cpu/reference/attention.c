/* Attention in double, one query at a time. Going backward, each key is a piece too. */
#include "cpu/reference/attention.h"

#include "core/integers.h"
#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"
#include "ir/host_scalars.h"
#include "ir/logsumexp.h"

typedef real line[MAX_HEAD_SIZE];

static int64_t offset_of(const sequence *s, const view *v, int64_t head, int64_t position)
{
    return view_offset_at(v, (const int64_t[]){s->batch, head, position}, 3);
}

static int size_of(const sequence *s, attention_view which)
{
    int64_t dims[ATTENTION_RANK];
    attention_dims(s->a, which, dims);
    return (int)dims[3];
}

static void load(const sequence *s, attention_view which, int64_t head, int64_t position, real *to)
{
    const view *v = &s->views[which];
    load_elements(v, s->buffers, offset_of(s, v, head, position), v->strides[3], size_of(s, which),
                  to, 1);
}

static void store(const sequence *s, attention_view which, int64_t head, int64_t position,
                  const real *from)
{
    const view *v = &s->views[which];
    store_elements(v, s->buffers, offset_of(s, v, head, position), v->strides[3], size_of(s, which),
                   from);
}

sequence attention_sequence(const attention_step *a, const view *views, const bindings *buffers,
                            int64_t batch)
{
    const view *lengths = &views[ATTENTION_LENGTHS];
    real given = (real)a->keys;
    if (lengths->type)
        load_elements(lengths, buffers, view_offset_at(lengths, &batch, 1), 0, 1, &given, 1);
    const int64_t length = max64(0, min64((int64_t)given, a->keys));
    const view *scale = &views[ATTENTION_SCALE];
    real factor = 1;
    if (scale->type)
        load_elements(scale, buffers, scale->offset, 0, 1, &factor, 1);
    return (sequence){a,
                      views,
                      buffers,
                      batch,
                      length,
                      length - a->queries,
                      (float)(a->divides ? a->scale / factor : a->scale * factor)};
}

float *workspace_of(const sequence *s, int64_t head, int64_t query)
{
    const view *v = &s->views[ATTENTION_WORKSPACE];
    return (float *)address_of(s->buffers, v->slot) + offset_of(s, v, head, query);
}

static real dot(const real *x, const real *y, int64_t size)
{
    real sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < size; i++)
        sum += x[i] * y[i];
    return sum;
}

static void accumulate(real *sums, real scale, const real *x, int64_t size)
{
    for (int64_t i = 0; i < size; i++)
        sums[i] += scale * x[i];
}

/* A query and a key, with their loaded rows. */
typedef struct {
    int64_t head, query, key;
    line queries, keys, values, result_gradient;
    real mask, statistics[2];
} pair;

static void load_key(const sequence *s, pair *p)
{
    const int64_t key_head = p->head / (s->a->heads / s->a->key_heads);
    load(s, ATTENTION_KEYS, key_head, p->key, p->keys);
    load(s, ATTENTION_VALUES, key_head, p->key, p->values);
}

static void load_query(const sequence *s, pair *p)
{
    load(s, ATTENTION_QUERIES, p->head, p->query, p->queries);
    if (s->a->is_backward) {
        load(s, ATTENTION_RESULT, p->head, p->query, p->result_gradient);
        load(s, ATTENTION_STATISTICS, p->head, p->query, p->statistics);
    }
}

/* False if the mask hides the key from the query. */
static bool load_mask(const sequence *s, pair *p)
{
    const view *mask = &s->views[ATTENTION_MASK];
    if (mask->type)
        load_elements(mask, s->buffers,
                      offset_of(s, mask, p->head, p->query) + p->key * mask->strides[3], 0, 1,
                      &p->mask, 1);
    return p->mask != -INFINITY;
}

static real dropout_of(const sequence *s, const pair *p)
{
    const view *kept = &s->views[ATTENTION_KEPT];
    if (!kept->type)
        return 1;
    const uint8_t *bytes = address_of(s->buffers, kept->slot);
    return bytes[offset_of(s, kept, p->head, p->query) + p->key * kept->strides[3]] *
           s->a->kept_scale;
}

/* Not inlined, so that every pass rounds a score alike. */
__attribute__((noinline)) static real score_of(const sequence *s, const pair *p)
{
    return s->scale * dot(p->queries, p->keys, s->a->key_size) + p->mask;
}

static int64_t first_key(const sequence *s, int64_t query)
{
    return max64(0, s->shift + query - s->a->before);
}

static int64_t end_key(const sequence *s, int64_t query)
{
    return min64(s->length, s->shift + query + s->a->after + 1);
}

static void store_workspace(float *to, real row_max, real total, bool rounds)
{
    const bool is_fast = rounds || total == 0 || f32_suffices((float)row_max, false, true);
    to[AT_LOGSUMEXP] = total == 0 ? INFINITY : is_fast ? (float)(row_max + log(total)) : NAN;
    to[AT_SHIFT] = is_fast ? 0 : (float)log(total);
    memcpy(to + AT_WIDE_MAX, &row_max, sizeof row_max);
}

void attend_query(const sequence *s, int64_t head, int64_t query)
{
    pair p = {head, query};
    line sums = {0};
    real row_max = -INFINITY, total = 0;
    load_query(s, &p);
    for (p.key = first_key(s, query); p.key < end_key(s, query); p.key++) {
        if (!load_mask(s, &p))
            continue;
        load_key(s, &p);
        const real score = score_of(s, &p);
        if (score > row_max) {
            const real decay = exp(row_max - score);
            total *= decay;
            for (int i = 0; i < s->a->value_size; i++)
                sums[i] *= decay;
            row_max = score;
        }
        const real numerator = score == -INFINITY ? 0 : exp(score - row_max);
        total += numerator;
        accumulate(sums, numerator * dropout_of(s, &p), p.values, s->a->value_size);
    }
    for (int i = 0; i < s->a->value_size; i++)
        sums[i] = total == 0 ? 0 : sums[i] / total;
    store(s, ATTENTION_RESULT, head, query, sums);
    if (s->views[ATTENTION_WORKSPACE].type)
        store_workspace(workspace_of(s, head, query), row_max, total, s->a->rounds_logsumexp);
}

static real probability_of(const sequence *s, const pair *p)
{
    const float *saved = workspace_of(s, p->head, p->query);
    if (!isnan(saved[AT_LOGSUMEXP]))
        return exp(score_of(s, p) - saved[AT_SHIFT] - saved[AT_LOGSUMEXP]);
    real row_max;
    memcpy(&row_max, saved + AT_WIDE_MAX, sizeof row_max);
    return exp(score_of(s, p) - row_max - saved[AT_SHIFT]);
}

/* The gradient of the product of the query and the key. */
static real gradient_of(const sequence *s, const pair *p, real probability)
{
    return s->scale * probability *
           (dot(p->result_gradient, p->values, s->a->value_size) * dropout_of(s, p) -
            p->statistics[1]);
}

void differentiate_query(const sequence *s, int64_t head, int64_t query)
{
    pair p = {head, query};
    line sums = {0};
    load_query(s, &p);
    for (p.key = first_key(s, query); p.key < end_key(s, query); p.key++) {
        if (!load_mask(s, &p))
            continue;
        load_key(s, &p);
        accumulate(sums, gradient_of(s, &p, probability_of(s, &p)), p.keys, s->a->key_size);
    }
    store(s, ATTENTION_QUERY_GRADIENT, head, query, sums);
}

void differentiate_key(const sequence *s, int64_t key_head, int64_t key)
{
    const int64_t sharers = s->a->heads / s->a->key_heads;
    pair p = {key_head * sharers, .key = key};
    line key_sums = {0}, value_sums = {0};
    load_key(s, &p);
    for (; p.head < (key_head + 1) * sharers; p.head++)
        for (p.query = 0; p.query < s->a->queries; p.query++) {
            if (key < first_key(s, p.query) || key >= end_key(s, p.query) || !load_mask(s, &p))
                continue;
            load_query(s, &p);
            const real probability = probability_of(s, &p);
            accumulate(key_sums, gradient_of(s, &p, probability), p.queries, s->a->key_size);
            accumulate(value_sums, probability * dropout_of(s, &p), p.result_gradient,
                       s->a->value_size);
        }
    store(s, ATTENTION_KEY_GRADIENT, key_head, key, key_sums);
    store(s, ATTENTION_VALUE_GRADIENT, key_head, key, value_sums);
}

static int64_t pieces_per_sequence(const attention_step *a)
{
    return a->heads * a->queries + (a->is_backward ? a->key_heads * a->keys : 0);
}

static void run_piece(const step *s, const bindings *buffers, int64_t piece)
{
    const attention_step *a = &s->attention;
    const sequence own =
        attention_sequence(a, s->epilogue.views, buffers, piece / pieces_per_sequence(a));
    const int64_t number = piece % pieces_per_sequence(a), key = number - a->heads * a->queries;
    if (key >= 0)
        differentiate_key(&own, key / a->keys, key % a->keys);
    else if (a->is_backward)
        differentiate_query(&own, number / a->queries, number % a->queries);
    else
        attend_query(&own, number / a->queries, number % a->queries);
}

static status plan_attention(planner *p, const step *s)
{
    const attention_step *a = &s->attention;
    return plan_pieces(p, s, run_piece, a->batches * pieces_per_sequence(a),
                       a->keys * (a->key_size + a->value_size));
}

const implementation plain_attention = {STEP_ATTENTION, "plain_attention", plan_attention};
