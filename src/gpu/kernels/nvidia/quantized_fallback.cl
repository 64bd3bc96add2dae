/* quantized_contract.cl applies scales and zero points to sums. An infinite or huge source can then
 * give inf - inf, or overflow on the way, so a sum that is not finite is redone term by term. */

FUNCTION float sum_by_terms(const arguments *args, index_t row, index_t column)
{
    GLOBAL const a_type *source = args->a + row * args->a_strides[0];
    GLOBAL const b_type *weights = args->b + column * args->b_strides[1];
    float sum = 0;
    NO_UNROLL
    for (index_t number = 0; number < args->spans && sum == sum; number++) {
        stored_mapping stored;
        load_mapping(args, number, column, &stored);
        const mapping m = decode_mapping(args, number, column, &stored, 0);
        float partial = 0;
        NO_UNROLL
        for (index_t k = number * SPAN; k < (number + 1) * SPAN; k++) {
            const b_type code = WEIGHT_BITS == 4 ? weights[k / 2] >> k % 2 * 4 & 15 : weights[k];
            partial += decode_a(source[k]) * ((decode_b(code) - m.point) * m.scale);
        }
        sum += partial;
    }
    return sum;
}

/* For WIDTH sums of one row, from `column` of the tile on. */
FUNCTION void redo_unless_finite(const arguments *args, const tile *t, int row, int column,
                                 float *sums)
{
    unsigned spoilt = 0;
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        spoilt |= !(fabs(sums[i]) < INFINITY) << i;
    NO_UNROLL
    for (int i = 0; spoilt >> i && column + i < t->columns; i++)
        if (spoilt >> i & 1) {
            const float sum = sum_by_terms(args, t->row + row, t->column + column + i);
            UNROLL
            for (int j = 0; j < WIDTH; j++) /* a variable index would move them out of registers */
                sums[j] = j == i ? sum : sums[j];
        }
}
