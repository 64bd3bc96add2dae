/* Kahan's summation, for one work-item's sums that are too long for f32. `excess` starts at zero,
 * and is by how much rounding has made the sum too large. */

FUNCTION void add_compensated(real *sum, real *excess, real term)
{
    const real corrected = term - *excess, next = *sum + corrected;
    const real error = next - *sum - corrected;
    *excess = fabs(error) < INFINITY ? error : 0; /* an infinite sum must not become NaN */
    *sum = next;
}

#if COMPENSATES
#define ADD_TERM(sum, excess, term) add_compensated(&(sum), &(excess), term)
#else
#define ADD_TERM(sum, excess, term) ((sum) += (term))
#endif
