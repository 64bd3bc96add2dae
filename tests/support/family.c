#include "support/family.h"

const family *const families[] = {
    &reorder_family,
    &eltwise_family,
    &binary_family,
    &softmax_family,
    &pooling_family,
    &matmul_family,
    &inner_product_family,
    &convolution_family,
    &tiled_matmul_family,
    &tiled_convolution_family,
    &convolution_backward_family,
    &tiled_convolution_backward_family,
    &depthwise_family,
    &depthwise_backward_family,
    &deconvolution_family,
    &deconvolution_backward_family,
    &inner_product_backward_family,
    &pooling_backward_family,
    &eltwise_backward_family,
    &softmax_backward_family,
    &prelu_family,
    &separable_family,
    &sum_family,
    &concat_family,
    &batch_norm_family,
    &layer_norm_family,
    &group_norm_family,
    &batch_norm_backward_family,
    &layer_norm_backward_family,
    &group_norm_backward_family,
    &reduction_family,
    &shuffle_family,
    &lrn_family,
    &resampling_family,
    &rnn_family,
    &rnn_backward_family,
    &attention_family,
    &attention_backward_family,
    &tiled_attention_family,
    &tiled_attention_backward_family,
};

bool family_has_axis(const family *f)
{
    return f == &softmax_family || f == &softmax_backward_family || f == &concat_family ||
           f == &shuffle_family;
}

problem family_problem(const family *f, uint64_t seed, int number)
{
    rng root = {seed};
    for (const char *letter = f->name; *letter; letter++)
        root = rng_branch(root, *letter);
    const int form = number / SIZES_PER_FORM;
    generator d = {.form = rng_branch(root, form), .turn = seed % 1000 + form};
    d.size = rng_branch(d.form, number);

    problem p = {.family = f, .seed = seed, .number = number};
    p.dyadic = rng_percent(&d.form, 50);
    p.user_scratchpad = rng_percent(&d.form, 30);
    d.usual_layout = ONE_OF(&d.form, ROW_MAJOR, CHANNELS_LAST);
    d.unusual_percent = ONE_OF(&d.form, 0, 40, 90);
    f->draw(&p, &d);

    if (rng_percent(&d.form, f->needs_matrix_units ? 6 : 15))
        for (int i = 0; i < p.operand_count; i++)
            p.operands[i].misaligned = rng_percent(&d.form, 60);
    return p;
}

void draw_as(const family *other, problem *p, generator *d)
{
    const family *own = p->family;
    p->family = other;
    other->draw(p, d);
    p->family = own;
}
