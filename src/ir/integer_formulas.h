/* Every formula on integers, for the host and for devices. Each takes three operands, of which it
 * may ignore the last. If `saturates` is false, the result is known to fit. None traps. The
 * includer defines FUNCTION, `real`, int64 and uint64, and includes ir/rng.h. */

#define LARGEST_I64 ((int64)0x7fffffffffffffff)
#define INTEGER_FORMULA(name, value)                                         \
    FUNCTION int64 integer_##name(int64 x, int64 y, int64 z, bool saturates) \
    {                                                                        \
        (void)y, (void)z, (void)saturates;                                   \
        return value;                                                        \
    }

FUNCTION int64 limit_of_sign(bool is_negative)
{
    return is_negative ? -LARGEST_I64 - 1 : LARGEST_I64;
}

FUNCTION uint64 magnitude_of(int64 x)
{
    return x < 0 ? -(uint64)x : (uint64)x;
}

FUNCTION int64 sum_of(int64 x, int64 y, bool saturates)
{
    const int64 sum = (int64)((uint64)x + (uint64)y);
    return saturates && ((x ^ sum) & (y ^ sum)) < 0 ? limit_of_sign(x < 0) : sum;
}

FUNCTION int64 difference_of(int64 x, int64 y, bool saturates)
{
    const int64 difference = (int64)((uint64)x - (uint64)y);
    return saturates && ((x ^ y) & (x ^ difference)) < 0 ? limit_of_sign(x < 0) : difference;
}

FUNCTION int64 product_of(int64 x, int64 y, bool saturates)
{
    const uint64 a = magnitude_of(x), b = magnitude_of(y);
    if (saturates && (a | b) >> 31 && b && a > LARGEST_I64 / b)
        return limit_of_sign((x < 0) != (y < 0));
    return (int64)((uint64)x * (uint64)y);
}

/* Towards zero. A division by zero gives 0, and leaves all as the remainder. */
FUNCTION int64 quotient_of(int64 x, int64 y)
{
    return y == 0 ? 0 : y == -1 ? difference_of(0, x, true) : x / y;
}

/* To nearest even. A division by zero gives what infinity or NaN would become. */
FUNCTION int64 rounded_quotient_of(int64 x, int64 y)
{
    if (y == 0 || y == -1)
        return y == 0 && x != 0 ? limit_of_sign(x < 0) : quotient_of(x, y);
    const int64 whole = x / y;
    const uint64 rest = magnitude_of(x - whole * y), lacking = magnitude_of(y) - rest;
    const bool goes_away = rest > lacking || (rest == lacking && whole % 2 != 0);
    return whole + (!goes_away ? 0 : (x < 0) != (y < 0) ? -1 : 1);
}

INTEGER_FORMULA(add, sum_of(x, y, saturates))
INTEGER_FORMULA(sub, difference_of(x, y, saturates))
INTEGER_FORMULA(mul, product_of(x, y, saturates))
INTEGER_FORMULA(div, rounded_quotient_of(x, y))
INTEGER_FORMULA(max, x > y ? x : y)
INTEGER_FORMULA(min, x < y ? x : y)
INTEGER_FORMULA(ge, x >= y)
INTEGER_FORMULA(gt, x > y)
INTEGER_FORMULA(le, x <= y)
INTEGER_FORMULA(lt, x < y)
INTEGER_FORMULA(eq, x == y)
INTEGER_FORMULA(ne, x != y)
INTEGER_FORMULA(select, z ? x : y)
INTEGER_FORMULA(less_product, difference_of(x, product_of(y, z, saturates), saturates))
INTEGER_FORMULA(linear, sum_of(product_of(x, y, saturates), z, saturates))
INTEGER_FORMULA(clip, x<y ? y : x> z ? z : x)
INTEGER_FORMULA(relu, x > 0 ? x : 0)
INTEGER_FORMULA(leaky_relu, x > 0 ? x : product_of(x, y, saturates))
INTEGER_FORMULA(square, product_of(x, x, saturates))
INTEGER_FORMULA(abs, x < 0 ? difference_of(0, x, saturates) : x)
INTEGER_FORMULA(round, x)
INTEGER_FORMULA(bit_and, (x & y))
INTEGER_FORMULA(bit_or, x | y)
INTEGER_FORMULA(bit_xor, x ^ y)
INTEGER_FORMULA(shift_left, (uint64)y < 64 ? (int64)((uint64)x << y) : 0)
INTEGER_FORMULA(shift_right, x >> ((uint64)y < 64 ? y : 63))
INTEGER_FORMULA(quotient, quotient_of(x, y))
INTEGER_FORMULA(remainder, y == 0 ? x : y == -1 ? 0 : x % y)
/* Of a seed, a sequence and a position. */
INTEGER_FORMULA(random_bits, philox((uint64)x, (unsigned)y, (uint64)z))
