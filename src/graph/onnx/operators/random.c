/* Random numbers, from Philox. Each run of a model draws others. */
#include "graph/onnx/call.h"

#include <math.h>

enum { UNIFORM, NORMAL };

/* In [0, 1). A node's own seed makes its numbers the same from one process to the next. */
static term *draw(const call *c, shape s, int which)
{
    term *seed = c->seed;
    if (has_attribute(c, "seed")) {
        term *runs = term_parametric(IR_bit_and, seed, UINT32_MAX, 0);
        const double own = trunc(fmod(real_attribute(c, "seed", 0), 0x1p20));
        seed = term_plus(runs, own * 0x1p32);
    }
    term *bits =
        term_formula(IR_random_bits, anydnn_s64, seed, term_number(seed, 2 * c->position + which),
                     term_positions(c->graph, s));
    return term_times(term_retype(term_parametric(IR_shift_right, bits, 8, 0), anydnn_f32),
                      0x1p-24);
}

static void random_numbers(call *c)
{
    const shape s = c->in[0] ? c->in[0]->shape : shape_from(c, integers_of(c, "shape", -1));
    term *x = draw(c, s, 0);
    if (c->variant == UNIFORM) {
        const double low = real_attribute(c, "low", 0);
        c->out[0] = term_parametric(IR_linear, x, real_attribute(c, "high", 1) - low, low);
        return;
    }
    /* Box and Muller's transform. */
    term *radius = term_unary(
        IR_sqrt, term_times(term_unary(IR_log, term_parametric(IR_linear, x, -1, 1)), -2));
    x = term_mul(radius, term_unary(IR_cos, term_times(draw(c, s, 1), 2 * M_PI)));
    c->out[0] =
        term_parametric(IR_linear, x, real_attribute(c, "scale", 1), real_attribute(c, "mean", 0));
}

bool node_draws_random_numbers(const node *n)
{
    return n->op->trace == random_numbers;
}

static status check_has_shape(const node *n)
{
    return node_attribute(n, "shape") ? dnnl_success : invalid("it has no shape");
}

const onnx_operator random_operators[] = {
    {"RandomUniform", 1, "", 1, "dtype high low seed shape", random_numbers, UNIFORM,
     check_has_shape},
    {"RandomUniformLike", 1, "T", 1, "dtype high low seed", random_numbers, UNIFORM},
    {"RandomNormal", 1, "", 1, "dtype mean scale seed shape", random_numbers, NORMAL,
     check_has_shape},
    {"RandomNormalLike", 1, "T", 1, "dtype mean scale seed", random_numbers, NORMAL},
    {0},
};
