/* The problem's alpha is the scale, and its padding is the window around a query. */
#include "support/family.h"

#include <math.h>

typedef struct {
    int64_t batch, key_heads, sharers, queries, keys, key_size, value_size;
} attention_size;

static void draw_masks(problem *p, generator *d, attention_size size)
{
    const int limits = ONE_OF(&d->size, 0, 0, 1, 1, 1, 2, 3);
    p->window = (sliding_window){1};
    p->window.pad_before[0] = limits & 2 ? draw_length(d, size.keys) - 1 : ANYDNN_ALL_KEYS;
    p->window.pad_after[0] = limits == 2 ? draw_length(d, 40) : limits ? 0 : ANYDNN_ALL_KEYS;
    if (rng_percent(&d->form, 30)) {
        int64_t dims[] = {size.batch, size.key_heads * size.sharers, size.queries, size.keys};
        for (int axis = 0; axis < 4; axis++)
            dims[axis] = rng_percent(&d->form, axis == 3 ? 10 : 50) ? 1 : dims[axis];
        operand *mask = add_operand(p, ANYDNN_ARG_MASK, draw_float_type(d), 4, dims);
        mask->values = (value_range){-8, 8};
        draw_layout(d, mask);
    }
    if (rng_percent(&d->form, 40))
        add_operand(p, ANYDNN_ARG_KEY_LENGTHS, dnnl_s32, 1, &size.batch)->values =
            (value_range){-1, 1.1 * size.keys + 1, 1};
}

/* Often with the heads side by side, as a fused projection leaves them. */
static void add_heads(problem *p, generator *d, int key, dnnl_data_type_t type, const int64_t *dims)
{
    operand *o = add_operand(p, key, type, 4, dims);
    const int64_t token = 3 * dims[1] * dims[3];
    if (rng_percent(&d->form, 30))
        o->layout = (layout){.strides = {dims[2] * token, dims[3], token, 1}};
    else
        draw_layout_or_any(d, o);
}

static void add_attention(problem *p, generator *d, dnnl_data_type_t type, attention_size size)
{
    const int64_t heads = size.key_heads * size.sharers;
    p->propagation =
        ONE_OF(&d->form, dnnl_forward_inference, dnnl_forward_inference, dnnl_forward_training);
    p->alpha = (float)ONE_OF(&d->size, 1, 1, 3) / sqrtf((float)size.key_size);
    add_heads(p, d, ANYDNN_ARG_QUERIES, type,
              (int64_t[]){size.batch, heads, size.queries, size.key_size});
    add_heads(p, d, ANYDNN_ARG_KEYS, type,
              (int64_t[]){size.batch, size.key_heads, size.keys, size.key_size});
    add_heads(p, d, ANYDNN_ARG_VALUES, type,
              (int64_t[]){size.batch, size.key_heads, size.keys, size.value_size});
    add_heads(p, d, DNNL_ARG_DST, type,
              (int64_t[]){size.batch, heads, size.queries, size.value_size});
    draw_masks(p, d, size);
}

static void draw(problem *p, generator *d)
{
    attention_size size = {.sharers = ONE_OF(&d->form, 1, 1, 2, 3)};
    size.key_size = ONE_OF(&d->form, 1, 5, 8, 16, 20, 32, 33, 64, 130);
    size.value_size = rng_percent(&d->form, 75) ? size.key_size : rng_between(&d->form, 1, 40);
    const bool decodes = rng_percent(&d->form, 25);
    size.batch = rng_between(&d->size, 2, 3);
    size.key_heads = rng_between(&d->size, 2, 3);
    size.queries = decodes ? 1 : 1 + draw_length(d, 70);
    size.keys = decodes ? rng_between(&d->size, 500, 700) : 1 + draw_length(d, 100);
    add_attention(p, d, draw_float_type(d), size);
}

static void draw_tiled(problem *p, generator *d)
{
    static const int64_t head_sizes[] = {128, 64, 256, 80, 128, 64, 32, 192, 96, 44};
    attention_size size = {.sharers = ONE_OF(&d->form, 1, 1, 2, 4)};
    size.key_size = head_sizes[d->turn % LENGTH(head_sizes)];
    size.value_size = rng_percent(&d->form, 85) ? size.key_size : 72;
    size.batch = rng_between(&d->size, 1, 2);
    size.key_heads = rng_between(&d->size, 1, 2);
    size.queries = 32 + draw_length(d, 400 / size.sharers);
    size.keys = rng_percent(&d->size, 40) ? size.queries : draw_length(d, 700);
    if (rng_percent(&d->size, 25)) { /* decoding */
        size.queries = draw_length(d, 5);
        size.keys = rng_between(&d->size, 300, 3000);
    } else if (rng_percent(&d->size, 30) &&
               size.key_size <= 128) { /* several work tiles to a group */
        size.batch = 3;
        size.key_heads = 96 / size.sharers;
        size.queries = rng_between(&d->size, 33, 36);
        size.keys = rng_between(&d->size, 100, 200);
    }
    d->usual_layout = ROW_MAJOR;
    d->unusual_percent = ONE_OF(&d->form, 0, 0, 0, 30);
    add_attention(p, d, ONE_OF(&d->form, dnnl_f16, dnnl_bf16, dnnl_f16, dnnl_bf16, dnnl_f32), size);
}

/* The error of one element of P. Matrix units take P in the operands' type; in f32, the scores'
 * error counts. */
static double weight_error(const problem *p)
{
    const dnnl_data_type_t type = problem_operand(p, ANYDNN_ARG_QUERIES)->type;
    return type == dnnl_bf16 ? 0x1p-8 : type == dnnl_f16 ? 0x1p-11 : 0x1p-17;
}

static accuracy bound(const problem *p)
{
    const double value = accuracy_of_input(p, ANYDNN_ARG_VALUES).magnitude;
    return (accuracy){value, value * weight_error(p)};
}

const family attention_family = {"attention", draw, ANYDNN_ATTENTION, bound, .is_addition = true};
const family tiled_attention_family = {"tiled_attention", draw_tiled, ANYDNN_ATTENTION, bound,
                                       true};

static void add_gradients(problem *p, generator *d)
{
    p->propagation = dnnl_backward_data;
    problem_operand(p, DNNL_ARG_DST)->is_output = false;
    for (int i = 0; i < 4; i++) {
        const operand like = p->operands[i];
        add_heads(p, d, i < 3 ? DNNL_ARG_DIFF_SRC_0 + i : DNNL_ARG_DIFF_DST, like.type, like.dims);
        p->operands[p->operand_count - 1].is_output = i < 3;
    }
}

static void draw_backward(problem *p, generator *d)
{
    draw(p, d);
    add_gradients(p, d);
}

static void draw_tiled_backward(problem *p, generator *d)
{
    draw_tiled(p, d);
    add_gradients(p, d);
}

static problem forward_of(const problem *p)
{
    problem forward = *p;
    forward.family = &attention_family;
    forward.propagation = dnnl_forward_training;
    forward.operand_count -= 4;
    problem_operand(&forward, DNNL_ARG_DST)->is_output = true;
    return forward;
}

/* Errors are a random walk over the elements of a value, and over the queries, all of which may
 * give their whole weight to one key. */
static accuracy bound_backward(const problem *p)
{
    const operand *dst = problem_operand(p, DNNL_ARG_DST);
    const double sharers = (double)dst->dims[1] / problem_operand(p, ANYDNN_ARG_KEYS)->dims[1];
    const double term = 1 + p->alpha * sqrt(dst->dims[3]);
    const double typical = term * (6 + sqrt(sharers * dst->dims[2]));
    return (accuracy){4 * typical, typical * weight_error(p)};
}

const family attention_backward_family = {"attention_backward",  draw_backward,
                                          ANYDNN_ATTENTION,      bound_backward,
                                          .forward = forward_of, .is_addition = true};
const family tiled_attention_backward_family = {"tiled_attention_backward",
                                                draw_tiled_backward,
                                                ANYDNN_ATTENTION,
                                                bound_backward,
                                                true,
                                                forward_of};
