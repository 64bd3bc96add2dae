/* The derivatives of the formulas of ir/formulas.h, which comes first. A derivative "at result"
 * takes the function's value in place of its argument. */

FUNCTION real formula_linear_derivative(real x, real alpha)
{
    (void)x;
    return alpha;
}

FUNCTION real formula_leaky_relu_derivative(real x, real alpha)
{
    return x > 0 ? 1 : x <= 0 ? alpha : x;
}

/* What a byte must keep of a ReLU's result for its gradient: 0 or 1, or 2 for NaN. */
FUNCTION real formula_relu_state(real y)
{
    return y > 0 ? 1 : y <= 0 ? 0 : 2;
}

FUNCTION real formula_relu_gradient(real dy, real state)
{
    return state == 0 ? 0 : state == 1 ? dy : (real)float_of_bits(0x7fc00000);
}

FUNCTION real formula_abs_derivative(real x)
{
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

FUNCTION real formula_clip_derivative(real x, real low, real high)
{
    return x != x ? x : x > low && x <= high ? 1 : 0;
}

FUNCTION real formula_clip_v2_derivative(real x, real low, real high)
{
    return x != x ? x : x > low && x < high ? 1 : 0;
}

FUNCTION real formula_square_derivative(real x)
{
    return 2 * x;
}

FUNCTION real formula_log_derivative(real x)
{
    return 1 / x;
}

FUNCTION real formula_pow_derivative(real x, real alpha, real beta)
{
    return beta == 0 ? 0 : formula_pow(x, alpha * beta, beta - 1);
}

FUNCTION real formula_exp_derivative_at_result(real y)
{
    return y;
}

FUNCTION real formula_sqrt_derivative_at_result(real y)
{
    return REAL(0.5) / y;
}

FUNCTION real formula_sqrt_derivative(real x)
{
    return formula_sqrt_derivative_at_result(sqrt(x));
}

FUNCTION real formula_elu_derivative_at_result(real y, real alpha)
{
    return y > 0 ? 1 : y + alpha;
}

FUNCTION real formula_elu_derivative(real x, real alpha)
{
    return x > 0 ? 1 : alpha * exp(x);
}

FUNCTION real formula_logistic_derivative_at_result(real y)
{
    return y * (1 - y);
}

/* The derivative is even, and on the negative side 1 - y does not cancel. */
FUNCTION real formula_logistic_derivative(real x)
{
    return formula_logistic_derivative_at_result(formula_logistic(-fabs(x)));
}

FUNCTION real formula_tanh_derivative_at_result(real y)
{
    return (1 - y) * (1 + y);
}

FUNCTION real formula_tanh_derivative(real x)
{
    return 4 * formula_logistic_derivative(2 * x);
}

FUNCTION real formula_soft_relu_derivative(real x, real alpha)
{
    return formula_logistic(alpha * x);
}

FUNCTION real formula_hardsigmoid_derivative(real x, real alpha, real beta)
{
    return alpha * formula_clip_v2_derivative(alpha * x + beta, 0, 1);
}

/* The rest are x times a gate, whose derivative is the gate plus x times the gate's derivative. */

FUNCTION real formula_hardswish_derivative(real x, real alpha, real beta)
{
    return formula_hardsigmoid(x, alpha, beta) +
           gated(x, formula_hardsigmoid_derivative(x, alpha, beta));
}

FUNCTION real formula_swish_derivative(real x, real alpha)
{
    return formula_logistic(alpha * x) + gated(x, alpha * formula_logistic_derivative(alpha * x));
}

FUNCTION real formula_mish_derivative(real x)
{
    const real capped = x > 21 ? 21 : x, e = exp(capped), n = e * (e + 2), share = 1 / (n + 2);
    return n * share + gated(capped, 4 * e * share * (e + 1) * share);
}

FUNCTION real formula_gelu_tanh_derivative(real x)
{
    const real line = REAL(1.5957691216057308) * x, bend = REAL(0.044715) * x * x;
    const real twice_u = line * (1 + bend);
    return formula_logistic(twice_u) +
           gated(line * (1 + 3 * bend), formula_logistic_derivative(twice_u));
}

FUNCTION real formula_gelu_erf_derivative(real x)
{
    return REAL(0.5) + REAL(0.5) * erf(x * REAL(0.7071067811865476)) +
           gated(x, REAL(0.3989422804014327) * exp(REAL(-0.5) * x * x));
}
