#include "kinds/rnn_types.h"
#include "parse/operands.h"

#include <math.h>
#include <string.h>

static const choice cells[] = {
    {"vanilla_rnn", dnnl_vanilla_rnn},
    {"vanilla_lstm", dnnl_vanilla_lstm},
    {"vanilla_gru", dnnl_vanilla_gru},
    {"lbr_gru", dnnl_lbr_gru},
    {"vanilla_augru", dnnl_vanilla_augru},
    {"lbr_augru", dnnl_lbr_augru},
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

static const choice flags[] = {
    {"undef", 0}, {"none", 0}, {"O", dnnl_rnn_flags_diff_weights_overwrite}, {0}};

typedef struct {
    int64_t layers, steps, batch, inputs, state, hidden, outputs;
} sizes;

static bool take_size(char *text, const char *key, int64_t fallback, int64_t *out)
{
    const double value = take_entry(text, key, (double)fallback);
    if (value < 0 || value > INT32_MAX || value != (int32_t)value)
        return fail_with("%s must be a whole number from 0 to %d", key, INT32_MAX);
    *out = (int32_t)value;
    return true;
}

static bool override(const char *text, int64_t *size)
{
    int64_t value = 0;
    const bool ok = parse_integer(text, 0, INT32_MAX, &value);
    *size = value ? value : *size;
    return ok;
}

static bool parse_sizes(const statement *s, sizes *n)
{
    char text[MAX_WORD];
    without_name(s->descriptor, text);
    if (!take_size(text, "l", 1, &n->layers) || !take_size(text, "t", 1, &n->steps) ||
        !take_size(text, "mb", 2, &n->batch) || !take_size(text, "sic", -1, &n->state) ||
        !take_size(text, "slc", n->state, &n->inputs) ||
        !take_size(text, "dhc", n->state, &n->hidden) ||
        !take_size(text, "dic", n->hidden, &n->outputs))
        return false;
    if (text[strspn(text, "_")])
        return fail_with("this primitive has no entry '%s'", text);
    return override(s->option[OPTION_L], &n->layers) && override(s->option[OPTION_T], &n->steps) &&
           override(s->option[OPTION_MB], &n->batch);
}

/* An RNN's gradients are numbered as its tensors are, from DNNL_ARG_DIFF_SRC on. */
enum { GRADIENT = DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC };

typedef struct {
    const char *gradient_role; /* "diff_" and the tensor's own */
    shape shape;
    int argument;
    dnnl_data_type_t type; /* undef if the problem lacks it */
    const char *tag;
    int64_t fan_in; /* of weights */
} rnn_tensor;

static bool add_tensor(problem *p, const rnn_tensor *t)
{
    if (!add_operand(p, t->argument, t->gradient_role + strlen("diff_"), t->shape, t->type, t->tag))
        return false;
    /* Larger weights would multiply a rounding error at each step. */
    if (t->fan_in && !is_integer(t->type))
        p->operands[p->operand_count - 1].amplitude = 1 / sqrtf((float)t->fan_in);
    return !p->backward ||
           add_operand(p, t->argument + GRADIENT, t->gradient_role, t->shape, dnnl_f32, t->tag);
}

/* Leaves a gap of one element between the steps of its outermost dimension. */
static bool spread(operand *o)
{
    const dnnl_dim_t *dense = layout_strides(o->layout);
    if (!dense)
        return true;
    dnnl_dims_t strides = {dense[0], dense[1], dense[2]};
    strides[strides[1] > strides[0]]++;
    dnnl_memory_desc_destroy(o->layout);
    o->layout = NULL;
    return succeeded(dnnl_memory_desc_create_with_strides(&o->layout, o->shape.ndims, o->shape.dims,
                                                          o->type, strides));
}

static bool parse_cell(const statement *s, problem *p)
{
    int chosen_flags;
    if (!parse_choice(s->option[OPTION_ALG], "cell", cells, &p->cell) ||
        !parse_choice(s->option[OPTION_DIRECTION], "direction", directions, &p->direction) ||
        !parse_choice(s->option[OPTION_FLAGS], "flag", flags, &chosen_flags))
        return false;
    p->flags = chosen_flags;
    p->algorithm = find_eltwise_algorithm(option_or(s, OPTION_ACTIVATION, "relu"));
    return p->algorithm || p->cell != dnnl_vanilla_rnn ||
           fail_with("unknown activation '%s'", s->option[OPTION_ACTIVATION]);
}

static bool parse(const statement *s, problem *p)
{
    sizes n;
    rnn_types types;
    fields tags;
    int peeps, projects, is_dense, is_linear;
    if (!parse_sizes(s, &n) || !parse_rnn_types(s, &types) || !parse_cell(s, p) ||
        !split(option_or(s, OPTION_TAG, "any"), ':', 3, &tags) ||
        !parse_truth(s->option[OPTION_PEEPHOLE], &peeps) ||
        !parse_truth(s->option[OPTION_PROJECTION], &projects) ||
        !parse_truth(s->option[OPTION_TRIVIAL_STRIDES], &is_dense) ||
        !parse_truth(s->option[OPTION_SKIP_NONLINEAR], &is_linear))
        return false;
    if (tags.count != 3 && *s->option[OPTION_TAG])
        return fail_with(
            "--tag needs three tags: the source's, the weights' and the destination's");
    if (is_linear)
        return refuse_with(
            "--skip-nonlinear is not supported: the API has no cells without activations");

    const bool is_lstm = p->cell == dnnl_vanilla_lstm,
               attends = p->cell == dnnl_vanilla_augru || p->cell == dnnl_lbr_augru,
               resets_late = p->cell == dnnl_lbr_gru || p->cell == dnnl_lbr_augru,
               joins = p->direction == dnnl_bidirectional_concat;
    if ((peeps || projects) && !is_lstm)
        return skip_with("only vanilla_lstm has a peephole or a projection");
    if (!projects && n.hidden != n.outputs)
        return skip_with("dhc and dic must be equal without --with-projection=true");
    if (n.state != n.outputs && n.steps > 1)
        return skip_with("sic and dic must be equal, unless t is 1");
    if (n.inputs != n.outputs && n.layers > 1)
        return skip_with("slc and dic must be equal, unless l is 1");

    const int64_t ways = joins || p->direction == dnnl_bidirectional_sum ? 2 : 1;
    const int64_t gates = is_lstm ? 4 : p->cell == dnnl_vanilla_rnn ? 1 : 3;
    const shape source = {3, {n.steps, n.batch, n.inputs}};
    const shape attention = {3, {n.steps, n.batch, 1}};
    const shape destination = {3, {n.steps, n.batch, n.outputs * (1 + joins)}};
    const shape first_state = {4, {n.layers, ways, n.batch, n.state}};
    const shape last_state = {4, {n.layers, ways, n.batch, n.outputs}};
    const shape cell = {4, {n.layers, ways, n.batch, n.hidden}};
    const shape weights = {5, {n.layers, ways, n.inputs, gates, n.hidden}};
    const shape recurrent = {5, {n.layers, ways, n.state, gates, n.hidden}};
    const shape peephole = {4, {n.layers, ways, 3, n.hidden}};
    const shape projection = {4, {n.layers, ways, n.hidden, n.outputs}};
    const shape bias = {4, {n.layers, ways, gates + resets_late, n.hidden}};
    p->flops =
        (p->backward ? 4 : 2) * (double)(n.steps * n.batch) *
        (shape_volume(&weights) + shape_volume(&recurrent) + projects * shape_volume(&projection));

    const dnnl_data_type_t none = dnnl_data_type_undef, cell_type = is_lstm ? types.cell : none;
    const char *stag = tags.at[0], *wtag = tags.at[1 % tags.count], *dtag = tags.at[2 % tags.count];
    const rnn_tensor tensors[] = {
        {"diff_src", source, DNNL_ARG_SRC_LAYER, types.source, stag},
        {"diff_src_iter", first_state, DNNL_ARG_SRC_ITER, types.first_state, "abx"},
        {"diff_wei", weights, DNNL_ARG_WEIGHTS_LAYER, types.weights, wtag, n.inputs},
        {"diff_wei_iter", recurrent, DNNL_ARG_WEIGHTS_ITER, types.weights, wtag, n.state},
        {"diff_bia", bias, DNNL_ARG_BIAS, types.bias, "abx"},
        {"diff_dst", destination, DNNL_ARG_DST_LAYER, types.destination, dtag},
        {"diff_dst_iter", last_state, DNNL_ARG_DST_ITER, types.last_state, "abx"},
        {"diff_src_cell", cell, DNNL_ARG_SRC_ITER_C, cell_type, "abx"},
        {"diff_dst_cell", cell, DNNL_ARG_DST_ITER_C, cell_type, "abx"},
        {"diff_attention", attention, DNNL_ARG_AUGRU_ATTENTION, attends ? types.source : none,
         "abx"},
        {"diff_wei_peephole", peephole, DNNL_ARG_WEIGHTS_PEEPHOLE, peeps ? dnnl_f32 : none, "abx"},
        {"diff_wei_proj", projection, DNNL_ARG_WEIGHTS_PROJECTION, projects ? types.weights : none,
         "any", n.hidden},
    };
    add_workspace(p);
    for (int i = 0; i < COUNT(tensors); i++)
        if (tensors[i].type && !add_tensor(p, &tensors[i]))
            return false;
    return (is_dense || (spread(problem_operand(p, DNNL_ARG_SRC_LAYER)) &&
                         spread(problem_operand(p, DNNL_ARG_DST_LAYER)))) &&
           quantize_rnn(s, p);
}

const primitive_kind rnn_kind = {
    .name = "rnn",
    .kind = dnnl_rnn,
    .options = TAKES(PROP) | TAKES(CFG) | TAKES(DT) | TAKES(ITER_DT) | TAKES(BIA_DT) | TAKES(TAG) |
               TAKES(TRIVIAL_STRIDES) | TAKES(L) | TAKES(T) | TAKES(MB) | TAKES(ALG) |
               TAKES(FLAGS) | TAKES(DIRECTION) | TAKES(ACTIVATION) | TAKES(PEEPHOLE) |
               TAKES(PROJECTION) | TAKES(SCALING) | TAKES(SCALING_PROJ) | TAKES(SKIP_NONLINEAR),
    .default_direction = "FWD_I",
    .parse = parse,
    .goes_backward = BACKWARD_BOTH,
};
