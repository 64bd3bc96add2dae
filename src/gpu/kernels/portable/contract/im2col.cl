/* Implicit im2col addressing of a contraction's operands. For a convolution, a row of the product
 * is an output pixel, and K runs over taps and then channels. No matrix is written out. */

typedef struct {
    index_t offset;
    index_t position[SPATIAL_RANK + 1]; /* of the first tap */
} a_row;

typedef struct {
    index_t a_offset, b_offset;
    index_t shift[SPATIAL_RANK + 1];
    index_t k_left; /* 0 or less past the end */
} sum_term;

/* Rows and columns past the edge repeat the last one; their products are never stored. */
FUNCTION a_row locate_row(const arguments *args, const tile *t, index_t row, int width)
{
    a_row r;
    row = MIN(row, args->m - width);
    r.offset = 0;
    UNROLL
    for (int i = SPATIAL_RANK - 1; i >= 0; i--) {
        r.position[i] = take_digit(&row, args->extents[ROW_AXIS + 1 + i]) * args->pixel_steps[i] -
                        args->paddings[i];
        r.offset += r.position[i] * args->a_strides[ROW_AXIS + 1 + i];
    }
    r.offset += row * args->a_strides[ROW_AXIS];
    UNROLL
    for (int axis = 0; axis < BATCH_RANK; axis++)
        r.offset += t->batch[axis] * args->a_strides[axis];
    return r;
}

FUNCTION index_t locate_column(const arguments *args, const tile *t, index_t column, int width)
{
    index_t offset = MIN(column, args->lane_extent - width) * args->b_strides[LANE_AXIS];
    UNROLL
    for (int axis = 0; axis < BATCH_RANK; axis++)
        offset += t->batch[axis] * args->b_strides[axis];
    return offset;
}

FUNCTION sum_term locate_term(const arguments *args, index_t k)
{
    sum_term term;
    index_t taps = k;
    const index_t in_tap = SPATIAL_RANK > 0 ? take_digit(&taps, args->padded_k) : k;
    term.a_offset = in_tap * args->a_strides[LANE_AXIS];
    term.b_offset = in_tap * args->b_strides[ROW_AXIS];
    term.k_left = SPATIAL_RANK == 0 || k < args->k ? args->tap_k - in_tap : 0;
    UNROLL
    for (int i = SPATIAL_RANK - 1; i >= 0; i--) {
        const index_t tap = i == 0 ? taps : take_digit(&taps, args->taps[i]);
        term.shift[i] = tap * args->dilations[i];
        term.a_offset += term.shift[i] * args->a_strides[ROW_AXIS + 1 + i];
        term.b_offset += tap * args->b_strides[ROW_AXIS + 1 + i];
    }
    return term;
}

FUNCTION bool is_inside(const arguments *args, const a_row *r, const sum_term *term)
{
    bool inside = term->k_left > 0;
    UNROLL
    for (int i = 0; i < SPATIAL_RANK; i++)
        inside &= (unsigned_index)(r->position[i] + term->shift[i]) <
                  (unsigned_index)args->source_extents[i];
    return inside;
}
