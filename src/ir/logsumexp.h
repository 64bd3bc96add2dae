/* What attention's forward pass leaves for the backward pass, for the host and for devices.
 *
 * Fast kernels have scores in f32. Where those are too large for two passes to agree on a
 * probability, or a result is not finite, the row is recomputed with wider scores. A query's four
 * floats of workspace say which it was:
 *
 *                 LOGSUMEXP                SHIFT                        WIDE_MAX
 *   fast          less the shift           0, or the absorbing mask
 *   recomputed    NaN                      logsumexp less the maximum   the maximum's bits
 *   sees no key   +infinity                0
 *
 * The NaN spoils the fast gradients that depend on the query, and so has them recomputed too.
 * The includer defines FUNCTION. */

enum { AT_LOGSUMEXP, AT_SHIFT, AT_WIDE_MAX };

/* Under a mask, fast kernels turn a larger product of a query and a key into NaN. */
#define LARGEST_MASKED_PRODUCT 4e9f

/* A mask such as -FLT_MAX leaves nothing of those products, even in f64. */
FUNCTION bool absorbs_products(float row_max)
{
    return row_max > 1e28f || row_max < -1e28f;
}

/* Whether f32 scores will do for a row. Without a mask, tensor cores' kernels round the maximum and
 * the scores apart, which matters once an ulp nears 1. */
FUNCTION bool f32_suffices(float row_max, bool has_mask, bool is_training)
{
    const float limit = is_training ? 1 << 10 : 1 << 20;
    return (row_max >= -limit && row_max <= limit) ||
           (has_mask && (!is_training || absorbs_products(row_max)));
}
