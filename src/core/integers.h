#pragma once

#include <stdint.h>

enum { EXACT_IN_F32 = 1 << 24 }; /* whole numbers are, up to this one */

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return ceil_div(a, multiple) * multiple;
}

static inline int64_t gcd64(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static inline int64_t power_of_two_at_least(int64_t a)
{
    int64_t power = 1;
    while (power < a)
        power *= 2;
    return power;
}

static inline int64_t product(const int64_t *factors, int count)
{
    int64_t result = 1;
    for (int i = 0; i < count; i++)
        result *= factors[i];
    return result;
}

/* Stops at INT64_MAX, which checks take to mean too large. */
static inline int64_t capped_product(int64_t a, int64_t b)
{
    int64_t result;
    return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
}

/* For any n under 2^31, n / divisor is ((n * multiplier >> 32) + n) >> shift. */
typedef struct {
    uint32_t multiplier, shift;
} division;

static inline division division_by(int64_t divisor)
{
    const int64_t power = power_of_two_at_least(divisor);
    return (division){((power - divisor) << 32) / divisor + 1, __builtin_ctzll(power)};
}
