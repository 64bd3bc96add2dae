#include "support/family.h"

static void draw(problem *p, generator *d)
{
    const bool is_backward = d->turn / 2 % 2;
    p->propagation = is_backward ? dnnl_backward_data : dnnl_forward_inference;
    p->algorithm = d->turn % 2 ? dnnl_resampling_linear : dnnl_resampling_nearest;
    const int rank = rng_between(&d->form, 3, 5);
    const int64_t batch = rng_percent(&d->size, 3) ? 0 : draw_length(d, 3),
                  channels = draw_length(d, 20);
    dnnl_dims_t old_dims = {batch, channels}, new_dims = {batch, channels};
    for (int axis = 2; axis < rank; axis++) {
        const int64_t longest = rank == 3 ? 60 : rank == 4 ? 14 : 6;
        old_dims[axis] = draw_length(d, longest);
        new_dims[axis] = draw_length(d, longest);
        /* An odd length has no ties, which oneDNN's gradient breaks by its rounding errors. */
        old_dims[axis] |= is_backward && p->algorithm == dnnl_resampling_nearest;
    }
    const dnnl_data_type_t type = rng_percent(&d->form, 15) ? dnnl_s8 : draw_float_type(d);
    draw_layout(d, is_backward ? add_operand(p, DNNL_ARG_DIFF_DST, type, rank, new_dims)
                               : add_operand(p, DNNL_ARG_SRC, type, rank, old_dims));
    draw_layout_or_any(d, is_backward ? add_operand(p, DNNL_ARG_DIFF_SRC, type, rank, old_dims)
                                      : add_operand(p, DNNL_ARG_DST, type, rank, new_dims));
    if (!is_backward && rng_percent(&d->form, 50))
        draw_post_ops(p, d, UP_TO_SUM);
}

static accuracy bound(const problem *p)
{
    /* oneDNN finds positions in f32, so its weights are off by as much as a position is. */
    const double error = p->algorithm == dnnl_resampling_linear ? 0x1p-16 : 0;
    return problem_is_backward(p) ? (accuracy){60, 0x1p-16 + 2 * error} : (accuracy){2, error};
}

const family resampling_family = {"resampling", draw, dnnl_resampling, bound};
