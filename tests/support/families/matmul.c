#include "support/family.h"

typedef struct {
    int64_t batch, m, n, k;
} matmul_size;

/* Adds the three matrices. Their batch axes are still to be chosen, and have length 1. */
static void add_matrices(problem *p, product_types types, int rank, matmul_size size)
{
    dnnl_dims_t dims = {1, 1, 1, 1, 1};
    int64_t *rows = &dims[rank - 2], *columns = &dims[rank - 1];
    *rows = size.m, *columns = size.k;
    add_operand(p, DNNL_ARG_SRC, types.src, rank, dims);
    *rows = size.k, *columns = size.n;
    add_operand(p, DNNL_ARG_WEIGHTS, types.weights, rank, dims);
    *rows = size.m;
    add_operand(p, DNNL_ARG_DST, types.dst, rank, dims);
}

static void draw_batch_axis(problem *p, generator *d, int axis, int64_t length)
{
    const int64_t broadcast = ONE_OF(&d->form, 0, 0, 0, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS);
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].key != broadcast)
            p->operands[i].dims[axis] = length;
}

static operand *add_bias(problem *p, dnnl_data_type_t type, int mask)
{
    const operand *dst = problem_operand(p, DNNL_ARG_DST);
    dnnl_dims_t dims;
    masked_dims(dst, mask, dims);
    return add_operand(p, DNNL_ARG_BIAS, type, dst->rank, dims);
}

/* Dense batches of matrices, whose leading dimension is `slack` longer than it must be. */
static void lay_out_matrices(operand *o, bool transposed, int64_t slack)
{
    const int inner = o->rank - 1 - transposed, outer = o->rank - 2 + transposed;
    int64_t *strides = o->layout.strides;
    strides[inner] = 1;
    strides[outer] = (o->dims[inner] ? o->dims[inner] : 1) + slack;
    int64_t stride = strides[outer] * (o->dims[outer] ? o->dims[outer] : 1);
    for (int axis = o->rank - 3; axis >= 0; stride *= o->dims[axis--])
        strides[axis] = stride;
}

static void draw(problem *p, generator *d)
{
    const product_types types = draw_product_types(p, d, draw_product_src_type(d));
    const int rank = ONE_OF(&d->form, 2, 2, 2, 3, 3, 4, 5);
    const int64_t limit = rank == 2 ? 140 : rank == 3 ? 70 : 34;
    matmul_size size = {1};
    size.m = rng_percent(&d->size, 2) ? 0 : draw_length(d, limit);
    size.n = rng_percent(&d->size, 1) ? 0 : draw_length(d, limit);
    size.k = rng_percent(&d->size, 2) ? 0 : draw_length(d, size.m * size.n < 200 ? 3000 : limit);
    add_matrices(p, types, rank, size);
    for (int axis = 0; axis < rank - 2; axis++)
        draw_batch_axis(p, d, axis, draw_length(d, 3));

    d->usual_layout = ROW_MAJOR;
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (rng_percent(&d->form, o->is_output ? 10 : 35))
            lay_out_matrices(o, true, 0);
        else
            draw_layout_or_any(d, o);
    const int columns = 1 << (rank - 1);
    if (types.bias) {
        const int mask = rng_percent(&d->form, 60) ? columns : draw_broadcast_mask(d, rank);
        draw_layout_or_any(d, add_bias(p, types.bias, mask));
    }
    draw_quantization(p, d, columns);
    draw_post_ops(p, d, UP_TO_PRELU);
}

/* At or around the edge of a tile. */
static int64_t draw_edge(generator *d, int64_t multiple)
{
    const int64_t edge = ONE_OF(&d->size, 1, 8, 16, 40, 56, 63, 64, 65, 120, 127, 128, 129, 136,
                                192, 248, 255, 256, 257, 264, 384, 520);
    return (edge + multiple - 1) / multiple * multiple;
}

/* Keeps to about half a billion products, so that the reference is quick. */
static matmul_size draw_tiled_size(generator *d, bool batched, int64_t multiple, bool m_is_leading)
{
    matmul_size size = {batched ? draw_length(d, 3) : 1};
    size.m = draw_edge(d, m_is_leading ? multiple : 1);
    size.n = draw_edge(d, multiple);
    size.k = draw_edge(d, multiple);
    switch (rng_between(&d->size, 0, 11)) {
    case 0:
    case 1: /* deep, for split-K */
        size.m = ONE_OF(&d->size, 16, 48, 64, 144);
        size.n = ONE_OF(&d->size, 16, 64, 80, 128);
        size.k += 16 * rng_between(&d->size, 100, 500);
        break;
    case 2:
    case 3: /* skinny */
        size.m = m_is_leading ? multiple : draw_length(d, 17);
        size.n += 16 * rng_between(&d->size, 30, 100);
        size.k += 16 * rng_between(&d->size, 0, 60);
        break;
    case 4: /* more tiles than a GPU holds at once, each several steps deep */
        if (batched)
            return (matmul_size){rng_between(&d->size, 301, 330), 80, 80, 208};
        return (matmul_size){1, 128 * 305 + size.m, 48, 208};
    case 5: /* as many, in both directions */
        if (!batched && rng_percent(&d->size, 50))
            return (matmul_size){1, 2304 + size.m % 128, 2304 + size.n % 128, 80};
        break;
    default:
        break;
    }
    return size;
}

static void draw_tiled(problem *p, generator *d)
{
    const product_types types = draw_product_types(p, d, draw_matrix_unit_type(d));
    const bool src_transposed = d->turn & 1, weights_transposed = d->turn & 2;
    const int rank = ONE_OF(&d->form, 2, 2, 3);
    /* Mostly, rows start on 16-byte boundaries. */
    const int64_t aligned = dnnl_data_type_size(types.src) == 1 ? 16 : 8;
    const int64_t multiple = rng_percent(&d->form, 85) ? aligned : 1;
    const matmul_size size = draw_tiled_size(d, rank == 3, multiple, src_transposed);
    add_matrices(p, types, rank, size);
    if (rank == 3)
        draw_batch_axis(p, d, 0, size.batch);

    const int64_t slack = rng_percent(&d->form, 25) ? 16 : 0;
    lay_out_matrices(problem_operand(p, DNNL_ARG_SRC), src_transposed, slack);
    lay_out_matrices(problem_operand(p, DNNL_ARG_WEIGHTS), weights_transposed, slack);
    lay_out_matrices(problem_operand(p, DNNL_ARG_DST), rng_percent(&d->form, 8), slack);
    if (types.bias)
        add_bias(p, types.bias, 1 << (rank - 1));
    d->usual_layout = ROW_MAJOR;
    d->unusual_percent = 0;
    draw_quantization(p, d, 1 << (rank - 1));
    draw_network_post_ops(p, d);
}

static accuracy bound(const problem *p)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    return accuracy_of_products(p, src->dims[src->rank - 1]);
}

const family matmul_family = {"matmul", draw, dnnl_matmul, bound};
const family tiled_matmul_family = {"tiled_matmul", draw_tiled, dnnl_matmul, bound, true};
