/* Attention, one query at a time. Going backward, each key is a piece too. */
#include "core/integers.h"
#include "cpu/interpreter.h"
#include "cpu/plain.h"

#include <math.h>

typedef real line[MAX_HEAD_SIZE];

/* One sequence of a step. Key `shift` is where query 0 stands. */
typedef struct {
    const attention_step *a;
    const view *views;
    const buffer *buffers;
    int64_t batch, length, shift;
} sequence;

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

int64_t sequence_length(const view *lengths, const buffer *buffers, int64_t batch, int64_t keys)
{
    real given = (real)keys;
    if (lengths->type)
        load_elements(lengths, buffers, view_offset_at(lengths, &batch, 1), 0, 1, &given, 1);
    return max64(0, min64((int64_t)given, keys));
}

static sequence sequence_of(const step *s, const buffer *buffers, int64_t batch)
{
    const int64_t length =
        sequence_length(&s->epilogue.views[ATTENTION_LENGTHS], buffers, batch, s->attention.keys);
    return (sequence){
        &s->attention, s->epilogue.views, buffers, batch, length, length - s->attention.queries};
}

static real dot(const real *x, const real *y, int64_t size)
{
    real sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < size; i++)
        sum += x[i] * y[i];
    return sum;
}

static void accumulate(real *sums, real factor, const real *x, int64_t size)
{
    for (int64_t i = 0; i < size; i++)
        sums[i] += factor * x[i];
}

/* A query and a key, with all that has been read of them. */
typedef struct {
    int64_t head, query, key;
    line queries, keys, values, result_gradient;
    real statistics[2];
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

static real score_of(const sequence *s, const pair *p)
{
    const view *mask = &s->views[ATTENTION_MASK];
    real bias = 0;
    if (mask->type)
        load_elements(mask, s->buffers,
                      offset_of(s, mask, p->head, p->query) + p->key * mask->strides[3], 0, 1,
                      &bias, 1);
    return s->a->scale * dot(p->queries, p->keys, s->a->key_size) + bias;
}

static int64_t first_key(const sequence *s, int64_t query)
{
    return max64(0, s->shift + query - s->a->before);
}

static int64_t end_key(const sequence *s, int64_t query)
{
    return min64(s->length, s->shift + query + s->a->after + 1);
}

static void attend(const sequence *s, pair *p)
{
    line sums = {0};
    real largest = -INFINITY, total = 0;
    load_query(s, p);
    for (p->key = first_key(s, p->query); p->key < end_key(s, p->query); p->key++) {
        load_key(s, p);
        const real score = score_of(s, p);
        if (score > largest) {
            const real decay = exp(largest - score);
            total *= decay;
            for (int i = 0; i < s->a->value_size; i++)
                sums[i] *= decay;
            largest = score;
        }
        const real weight = score == -INFINITY ? 0 : exp(score - largest);
        total += weight;
        accumulate(sums, weight, p->values, s->a->value_size);
    }
    for (int i = 0; i < s->a->value_size; i++)
        sums[i] = total == 0 ? 0 : sums[i] / total;
    store(s, ATTENTION_RESULT, p->head, p->query, sums);
    if (s->views[ATTENTION_STATISTICS].type)
        store(s, ATTENTION_STATISTICS, p->head, p->query,
              &(real){total == 0 ? INFINITY : largest + log(total)});
}

static real weight_of(const sequence *s, const pair *p)
{
    return exp(score_of(s, p) - p->statistics[0]);
}

/* The gradient of the product of the query and the key. */
static real slope_of(const sequence *s, const pair *p, real weight)
{
    return s->a->scale * weight *
           (dot(p->result_gradient, p->values, s->a->value_size) - p->statistics[1]);
}

static void differentiate_query(const sequence *s, pair *p)
{
    line sums = {0};
    load_query(s, p);
    for (p->key = first_key(s, p->query); p->key < end_key(s, p->query); p->key++) {
        load_key(s, p);
        accumulate(sums, slope_of(s, p, weight_of(s, p)), p->keys, s->a->key_size);
    }
    store(s, ATTENTION_QUERY_GRADIENT, p->head, p->query, sums);
}

static void differentiate_key(const sequence *s, pair *p, int64_t key_head)
{
    const int64_t sharers = s->a->heads / s->a->key_heads;
    line key_sums = {0}, value_sums = {0};
    for (p->head = key_head * sharers; p->head < (key_head + 1) * sharers; p->head++) {
        load_key(s, p);
        for (p->query = 0; p->query < s->a->queries; p->query++) {
            if (p->key < first_key(s, p->query) || p->key >= end_key(s, p->query))
                continue;
            load_query(s, p);
            const real weight = weight_of(s, p);
            accumulate(key_sums, slope_of(s, p, weight), p->queries, s->a->key_size);
            accumulate(value_sums, weight, p->result_gradient, s->a->value_size);
        }
    }
    store(s, ATTENTION_KEY_GRADIENT, key_head, p->key, key_sums);
    store(s, ATTENTION_VALUE_GRADIENT, key_head, p->key, value_sums);
}

static int64_t pieces_per_sequence(const attention_step *a)
{
    return a->heads * a->queries + (a->is_backward ? a->key_heads * a->keys : 0);
}

static void run_piece(const step *s, const buffer *buffers, int64_t piece)
{
    const attention_step *a = &s->attention;
    const sequence own = sequence_of(s, buffers, piece / pieces_per_sequence(a));
    const int64_t number = piece % pieces_per_sequence(a), key = number - a->heads * a->queries;
    pair p = {number / a->queries, number % a->queries, key % a->keys};
    if (key >= 0)
        differentiate_key(&own, &p, key / a->keys);
    else if (a->is_backward)
        differentiate_query(&own, &p);
    else
        attend(&own, &p);
}

static status plan_attention(planner *p, const step *s)
{
    const attention_step *a = &s->attention;
    return plan_pieces(p, s, run_piece, a->batches * pieces_per_sequence(a),
                       a->keys * (a->key_size + a->value_size));
}

const implementation plain_attention = {STEP_ATTENTION, "plain_attention", plan_attention};
