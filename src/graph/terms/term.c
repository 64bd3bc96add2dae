#include "graph/terms/term.h"

#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 1 << 16 };

typedef struct term_block {
    struct term_block *next;
    size_t used, size;
    max_align_t bytes[];
} term_block;

void terms_free(term_graph *g)
{
    while (g->blocks) {
        term_block *block = g->blocks;
        g->blocks = block->next;
        free(block);
    }
}

status terms_try(term_graph *g, void (*body)(void *self), void *self)
{
    jmp_buf here, *const outer = g->on_failure;
    g->on_failure = &here;
    if (setjmp(here) == 0) {
        body(self);
        g->failure = dnnl_success;
    }
    g->on_failure = outer;
    return g->failure;
}

void terms_fail(term_graph *g, status result)
{
    g->failure = result;
    longjmp(*g->on_failure, 1);
}

void must(term_graph *g, status result)
{
    if (result != dnnl_success)
        terms_fail(g, result);
}

void *terms_allocate(term_graph *g, int64_t count, size_t size)
{
    const size_t bytes = round_up(min64(capped_product(count, size), INT64_MAX / 2), 16);
    if (!g->blocks || g->blocks->size - g->blocks->used < bytes) {
        const size_t room = max64(bytes, BLOCK_SIZE);
        term_block *block = calloc(1, sizeof *block + room);
        if (!block)
            terms_fail(g, out_of_memory());
        *block = (term_block){g->blocks, 0, room};
        g->blocks = block;
    }
    g->blocks->used += bytes;
    return (char *)g->blocks->bytes + g->blocks->used - bytes;
}

void shape_append(term_graph *g, shape *s, int64_t length)
{
    if (s->rank == MAX_AXES)
        terms_fail(g, decline("it takes a tensor of more than %d axes", MAX_AXES));
    s->dims[s->rank++] = length;
}

static size_t parameter_size(const term *t)
{
    switch (t->kind) {
    case TERM_ARGUMENT:
    case TERM_FILL:
    case TERM_FORMULA:
    case TERM_CONCAT:
        return sizeof t->p.fill;
    case TERM_REDUCE:
    case TERM_NORMALIZE:
        return sizeof t->p.rows;
    case TERM_CONVOLUTION:
    case TERM_WINDOW:
        return sizeof t->p.window;
    case TERM_ATTENTION:
        return sizeof t->p.attention;
    case TERM_RNN:
        return sizeof t->p.rnn;
    default:
        return 0;
    }
}

static digest key_of(const term *t)
{
    digest key = t->key;
    const int64_t header[] = {t->kind,       t->type,           t->shape.rank,    t->map.shape.rank,
                              t->map.offset, t->indexed.length, t->indexed.stride};
    digest_add(&key, header, sizeof header);
    digest_add(&key, t->shape.dims, t->shape.rank * sizeof(int64_t));
    digest_add(&key, t->map.shape.dims, t->map.shape.rank * sizeof(int64_t));
    digest_add(&key, t->map.strides, t->map.shape.rank * sizeof(int64_t));
    digest_add(&key, &t->p, parameter_size(t));
    for (int i = 0; i < t->operand_count; i++)
        digest_add(&key, t->operands[i] ? &t->operands[i]->key : &(digest){0}, sizeof key);
    return key;
}

static void link_term(term_graph *g, term *t)
{
    term **bucket = &g->buckets[t->description.low % g->bucket_count];
    t->next_in_bucket = *bucket;
    *bucket = t;
}

static void grow_table(term_graph *g)
{
    term **const old = g->buckets;
    const int old_count = g->bucket_count, count = old_count ? 4 * old_count : 256;
    g->buckets = ALLOCATE(g, term *, count);
    g->bucket_count = count;
    for (int i = 0; i < old_count; i++)
        for (term *t = old[i], *next; t; t = next) {
            next = t->next_in_bucket;
            link_term(g, t);
        }
}

static bool follows_from_activations(const term *t)
{
    if (t->type != anydnn_f32 || t->kind == TERM_REDUCE || t->kind == TERM_SCATTER)
        return false;
    if (t->kind == TERM_ATTENTION)
        return !t->is_constant && t->p.attention.output != ATTENTION_WORKSPACE;
    if (t->kind == TERM_PRODUCT || t->kind == TERM_CONVOLUTION ||
        (t->kind == TERM_NORMALIZE && t->p.rows.op >= STANDARDIZE))
        return !t->is_constant;
    bool any = false, all = true;
    for (int i = 0; i < t->operand_count && t->operands[i] && t->kind < TERM_RNN; i++) {
        any |= t->operands[i]->is_activation;
        all &= t->operands[i]->is_activation || t->operands[i]->is_constant;
    }
    return any && (all || t->kind != TERM_CONCAT);
}

term *term_intern(term_graph *g, const term *described)
{
    must(g, shape_check(&described->shape));
    if (term_count(described) == 0 && described->kind != TERM_FILL)
        return term_fill(g, described->type, described->shape, 0);
    if (g->count >= g->bucket_count)
        grow_table(g);
    const digest key = key_of(described);
    for (term *t = g->buckets[key.low % g->bucket_count]; t; t = t->next_in_bucket)
        if (digest_equal(t->description, key))
            return t;

    term *t = ALLOCATE(g, term, 1);
    *t = *described;
    t->operands = ALLOCATE(g, term *, t->operand_count);
    t->graph = g;
    t->id = g->count++;
    t->key = t->description = key;
    t->is_constant = t->kind != TERM_ARGUMENT;
    for (int i = 0; i < t->operand_count && described->operands; i++) {
        const term *x = t->operands[i] = described->operands[i];
        t->is_constant &= !x || x->is_constant;
        t->view_depth = x && t->kind == TERM_VIEW ? x->view_depth + 1 : 0;
    }
    t->is_activation = follows_from_activations(t);
    link_term(g, t);
    return t;
}

term *term_argument(term_graph *g, int index, element_type type, shape s)
{
    return term_intern(g, &(term){TERM_ARGUMENT, type, s, .p.argument = index});
}

term *term_data(term_graph *g, element_type type, shape s, const void *elements, const digest *key)
{
    must(g, shape_check(&s));
    const int64_t count = shape_count(&s);
    const double only = count == 1 ? stored_value(type, elements, 0) : 0;
    if (count <= 1 && (type != anydnn_s64 || (only < 0x1p53 && only > -0x1p53)))
        return term_fill(g, type, s, only);
    term data = {TERM_DATA, type, s, .p.data = elements, .key = key ? *key : (digest){0}};
    if (!key)
        digest_add(&data.key, elements, count * dtype_size(stored_type(type)));
    return term_intern(g, &data);
}

term *term_fill(term_graph *g, element_type type, shape s, double value)
{
    return term_intern(g, &(term){TERM_FILL, type, s, .p.fill = value});
}

term *term_number(const term *like, double value)
{
    return term_fill(like->graph, like->type, (shape){0}, value);
}

term *term_positions(term_graph *g, shape s)
{
    must(g, shape_check(&s));
    return shape_count(&s) == 1 ? term_fill(g, anydnn_s64, s, 0)
                                : term_intern(g, &(term){TERM_POSITION, anydnn_s64, s});
}

void term_replace(term *t, const term *leaf)
{
    /* A value that a run supplied must not pass for the same constant in another run. */
    t->key = t->is_constant || !leaf->is_constant ? t->key : leaf->key;
    t->kind = leaf->kind;
    t->p = leaf->p;
    t->is_constant = leaf->is_constant;
    t->operand_count = t->view_depth = 0;
}

static int by_id(const void *a, const void *b)
{
    return (*(term *const *)a)->id - (*(term *const *)b)->id;
}

typedef struct {
    term **terms;
    int count, capacity;
    size_t state_size;
} walk_list;

static void reach(walk_list *list, term *t)
{
    if (!t || t->visit == t->graph->visits)
        return;
    if (list->count == list->capacity) {
        term **grown = ALLOCATE(t->graph, term *, list->capacity *= 4);
        list->terms = memcpy(grown, list->terms, list->count * sizeof(term *));
    }
    t->visit = t->graph->visits;
    t->state = terms_allocate(t->graph, 1, list->state_size);
    list->terms[list->count++] = t;
}

term **terms_needed(term_graph *g, term *const *roots, int root_count, bool (*opens)(const term *t),
                    size_t state_size, int *count)
{
    walk_list list = {ALLOCATE(g, term *, 16), 0, 16, state_size};
    g->visits++;
    for (int i = 0; i < root_count; i++)
        reach(&list, roots[i]);
    for (int next = 0; next < list.count; next++)
        for (int i = 0; i < list.terms[next]->operand_count && opens(list.terms[next]); i++)
            reach(&list, list.terms[next]->operands[i]);
    qsort(list.terms, list.count, sizeof(term *), by_id);
    *count = list.count;
    return list.terms;
}
