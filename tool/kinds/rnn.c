#include "problem.h"

#include <math.h>
#include <string.h>

static const choice cells[] = {
    {"vanilla_rnn", dnnl_vanilla_rnn},
    {"vanilla_lstm", dnnl_vanilla_lstm},
    {"vanilla_gru", dnnl_vanilla_gru},
    {"lbr_gru", dnnl_lbr_gru},
    {0},
};

static const choice directions[] = {
    {"left2right", dnnl_unidirectional_left2right},
    {"right2left", dnnl_unidirectional_right2left},
    {"concat", dnnl_bidirectional_concat},
    {"sum", dnnl_bidirectional_sum},
    {"unidirectional_left2right", dnnl_unidirectional_left2right},
    {"unidirectional_right2left", dnnl_unidirectional_right2left},
    {"bidirectional_concat", dnnl_bidirectional_concat},
    {"bidirectional_sum", dnnl_bidirectional_sum},
    {0},
};

typedef struct {
    int64_t layers, steps, batch, inputs, hidden;
} sizes;

static bool take_size(char *text, const char *key, int64_t fallback, int64_t *out)
{
    const double value = take_entry(text, key, (double)fallback);
    if (value < 1 || value > INT32_MAX || value != (int32_t)value)
        return complain("%s must be a whole number from 1 to %d", key, INT32_MAX);
    *out = (int32_t)value;
    return true;
}

static bool parse_sizes(const char *descriptor, sizes *n)
{
    char text[MAX_WORD];
    without_name(descriptor, text);
    int64_t state, outputs;
    if (!take_size(text, "l", 1, &n->layers) || !take_size(text, "t", 1, &n->steps) ||
        !take_size(text, "mb", 2, &n->batch) || !take_size(text, "sic", 0, &state) ||
        !take_size(text, "slc", state, &n->inputs) || !take_size(text, "dhc", state, &n->hidden) ||
        !take_size(text, "dic", n->hidden, &outputs))
        return false;
    if (text[strspn(text, "_")])
        return complain("this primitive has no entry '%s'", text);
    return (state == n->hidden && outputs == n->hidden) ||
           complain("sic, dhc and dic must be equal");
}

/* Larger weights would multiply a rounding error at each step. */
static bool add_weights(problem *p, int argument, const char *role, shape s, dnnl_data_type_t type)
{
    if (!add_operand(p, argument, role, s, type, "any"))
        return false;
    p->operands[p->operand_count - 1].amplitude = 1 / sqrtf((float)s.dims[2]);
    return true;
}

static bool parse(const statement *s, problem *p)
{
    sizes n;
    dnnl_data_type_t type;
    if (!parse_sizes(s->descriptor, &n) ||
        !parse_integer(s->option[OPTION_MB], 1, INT32_MAX, &n.batch) ||
        !parse_types(s->option[OPTION_DT], 1, &type) ||
        !parse_choice(s->option[OPTION_ALG], "cell", cells, &p->algorithm) ||
        !parse_choice(s->option[OPTION_DIRECTION], "direction", directions, &p->direction))
        return false;
    p->activation = find_eltwise_algorithm(option_or(s, OPTION_ACTIVATION, "relu"));
    if (!p->activation && p->algorithm == dnnl_vanilla_rnn)
        return complain("unknown activation '%s'", s->option[OPTION_ACTIVATION]);

    const bool is_lstm = p->algorithm == dnnl_vanilla_lstm,
               joins = p->direction == dnnl_bidirectional_concat;
    const int64_t ways = joins || p->direction == dnnl_bidirectional_sum ? 2 : 1;
    const int64_t gates = is_lstm ? 4 : p->algorithm == dnnl_vanilla_rnn ? 1 : 3;
    const shape source = {3, {n.steps, n.batch, n.inputs}};
    const shape destination = {3, {n.steps, n.batch, n.hidden * (1 + joins)}};
    const shape state = {4, {n.layers, ways, n.batch, n.hidden}};
    const shape weights = {5, {n.layers, ways, n.inputs, gates, n.hidden}};
    const shape recurrent = {5, {n.layers, ways, n.hidden, gates, n.hidden}};
    const shape bias = {4, {n.layers, ways, gates + (p->algorithm == dnnl_lbr_gru), n.hidden}};
    p->flops =
        2 * (double)(n.steps * n.batch) * (shape_volume(&weights) + shape_volume(&recurrent));
    add_workspace(p);
    return add_operand(p, DNNL_ARG_SRC_LAYER, "src", source, type, "abx") &&
           add_operand(p, DNNL_ARG_SRC_ITER, "src_iter", state, type, "abx") &&
           add_weights(p, DNNL_ARG_WEIGHTS_LAYER, "wei", weights, type) &&
           add_weights(p, DNNL_ARG_WEIGHTS_ITER, "wei_iter", recurrent, type) &&
           add_operand(p, DNNL_ARG_BIAS, "bia", bias, dnnl_f32, "abx") &&
           add_operand(p, DNNL_ARG_DST_LAYER, "dst", destination, type, "abx") &&
           add_operand(p, DNNL_ARG_DST_ITER, "dst_iter", state, type, "abx") &&
           (!is_lstm || (add_operand(p, DNNL_ARG_SRC_ITER_C, "src_cell", state, dnnl_f32, "abx") &&
                         add_operand(p, DNNL_ARG_DST_ITER_C, "dst_cell", state, dnnl_f32, "abx")));
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    const_dnnl_memory_desc_t src = problem_layout(p, DNNL_ARG_SRC_LAYER),
                             state = problem_layout(p, DNNL_ARG_SRC_ITER),
                             cell = problem_layout(p, DNNL_ARG_SRC_ITER_C),
                             weights = problem_layout(p, DNNL_ARG_WEIGHTS_LAYER),
                             recurrent = problem_layout(p, DNNL_ARG_WEIGHTS_ITER),
                             bias = problem_layout(p, DNNL_ARG_BIAS),
                             dst = problem_layout(p, DNNL_ARG_DST_LAYER);
    if (p->algorithm == dnnl_vanilla_rnn)
        return dnnl_vanilla_rnn_forward_primitive_desc_create(
            out, engine, p->forward, p->activation, p->direction, src, state, weights, recurrent,
            bias, dst, state, 0, 0, 0, p->attributes);
    if (p->algorithm == dnnl_vanilla_lstm)
        return dnnl_lstm_forward_primitive_desc_create(out, engine, p->forward, p->direction, src,
                                                       state, cell, weights, recurrent, NULL, NULL,
                                                       bias, dst, state, cell, 0, p->attributes);
    return (p->algorithm == dnnl_lbr_gru ? dnnl_lbr_gru_forward_primitive_desc_create
                                         : dnnl_gru_forward_primitive_desc_create)(
        out, engine, p->forward, p->direction, src, state, weights, recurrent, bias, dst, state, 0,
        p->attributes);
}

const primitive_kind rnn_kind = {
    .name = "rnn",
    .options =
        TAKES(DIR) | TAKES(DT) | TAKES(MB) | TAKES(ALG) | TAKES(DIRECTION) | TAKES(ACTIVATION),
    .parse = parse,
    .describe = describe,
};
