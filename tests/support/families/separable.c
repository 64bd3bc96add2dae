/* A 1 x 1 convolution with a depthwise post-op. Its values are dyadic, so it is exact. */
#include "support/family.h"

enum { DEPTHWISE = DNNL_ARG_ATTR_POST_OP_DW };

static void add_open(problem *p, int key, dnnl_data_type_t type, int rank, const int64_t *dims)
{
    operand *o = add_operand(p, key, type, rank, dims);
    o->layout.tag = dnnl_format_tag_any;
    o->layout_is_fixed = true;
}

static void draw_entries(problem *p, generator *d, const int64_t *dims)
{
    if (rng_percent(&d->form, 50))
        p->post_ops[p->post_op_count++] = (post_op){dnnl_eltwise, dnnl_eltwise_relu};
    if (rng_percent(&d->form, 25)) {
        add_operand(p, post_op_key(p->post_op_count, DNNL_ARG_SRC_1), dnnl_f32, 4,
                    (const int64_t[]){1, dims[1], 1, 1});
        p->post_ops[p->post_op_count++] = (post_op){dnnl_binary, dnnl_binary_add};
    }
}

static void draw(problem *p, generator *d)
{
    const bool is_integer = d->turn % 3 == 2;
    const dnnl_data_type_t data = is_integer ? dnnl_u8 : dnnl_f32;
    const dnnl_data_type_t weights = is_integer ? dnnl_s8 : dnnl_f32;
    const int64_t kernel = ONE_OF(&d->form, 3, 3, 3, 5), stride = ONE_OF(&d->form, 1, 2);
    const int64_t inputs = draw_length(d, 24), channels = 1 + draw_length(d, 40);
    const int64_t src[] = {draw_length(d, 3), inputs, 4 + draw_length(d, 12),
                           4 + draw_length(d, 12)};
    const int64_t dst[] = {src[0], channels, (src[2] - 1) / stride + 1, (src[3] - 1) / stride + 1};
    p->dyadic = true;
    p->propagation = dnnl_forward_inference;
    p->algorithm = dnnl_convolution_direct;
    p->window = (sliding_window){2, {1, 1}, {1, 1}};

    add_open(p, DNNL_ARG_SRC, data, 4, src);
    add_open(p, DNNL_ARG_WEIGHTS, weights, 4, (const int64_t[]){channels, inputs, 1, 1});
    add_open(p, DNNL_ARG_DST, ONE_OF(&d->form, data, dnnl_f32), 4, dst);
    add_open(p, DEPTHWISE | DNNL_ARG_WEIGHTS, weights, 5,
             (const int64_t[]){channels, 1, 1, kernel, kernel});
    if (rng_percent(&d->form, 60)) {
        add_open(p, DNNL_ARG_BIAS, dnnl_f32, 1, &channels);
        add_open(p, DEPTHWISE | DNNL_ARG_BIAS, dnnl_f32, 1, &channels);
    }
    if (is_integer) {
        add_scales(p, DNNL_ARG_WEIGHTS, ONE_OF(&d->form, 0, 1), 1);
        add_scales(p, DNNL_ARG_DST, 0, 0.25);
        add_scales(p, DEPTHWISE | DNNL_ARG_WEIGHTS, 0, 1);
    }
    draw_entries(p, d, dst);
    /* Alpha is the stride. */
    p->post_ops[p->post_op_count++] = (post_op){dnnl_convolution, .alpha = (float)stride};
    if (p->post_op_count < MAX_POST_OPS - 1)
        draw_entries(p, d, dst);
}

/* The descriptor's destination is that of the first convolution. */
static dnnl_status_t create(const request *r, dnnl_primitive_desc_t *pd)
{
    const problem *p = r->problem;
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    if (!src)
        return dnnl_invalid_arguments;
    operand middle = *src;
    middle.dims[1] = problem_operand(p, DEPTHWISE | DNNL_ARG_WEIGHTS)->dims[0];
    dnnl_memory_desc_t desc;
    RETURN_UNLESS_OK(operand_describe(&middle, r->lib, &desc));
    recipe convolution = request_recipe(r);
    convolution.before_depthwise = desc;
    const dnnl_status_t status = library_build(r->lib, &convolution, pd);
    r->lib->memory_desc_destroy(desc);
    return status;
}

static accuracy bound(const problem *p)
{
    return accuracy_of_products(p, problem_operand(p, DNNL_ARG_SRC)->dims[1]);
}

const family separable_family = {"separable", draw, dnnl_convolution, bound, .create = create};
