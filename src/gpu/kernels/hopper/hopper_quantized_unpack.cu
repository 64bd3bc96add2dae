/* From quantised weights in shared memory to wgmma's operand A in registers. Each weight is rounded
 * once. Bytes pair up with their neighbours, and nibbles with the fourth next, which one mask
 * finds. */

#define TWICE(half) ((half)*0x10001u)
#define SIGN_BIT (IS_SIGNED << (WEIGHT_BITS - 1))

/* A scale and a zero point, as unpack_pair() takes them. */
struct mapping {
    unsigned scale, point;
};

FUNCTION unsigned pack_pair(float low, float high)
{
    unsigned pair;
    asm("cvt.rn." ELEMENT_NAME "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

#if UNPACKS_IN_PAIRS
/* A nibble at the end of the mantissa of this number is added to it. */
enum { BASE = IS_BF16 ? 128 : 1024, BASE_BITS = IS_BF16 ? 0x4300 : 0x6400 };

FUNCTION mapping encode_mapping(float scale, float point)
{
    return {pack_pair(scale, scale), pack_pair(point + BASE + SIGN_BIT, point + BASE + SIGN_BIT)};
}

FUNCTION unsigned unpack_pair(const unsigned *words, int number, mapping m)
{
    unsigned pair = words[number / 4] >> number % 4 * 4;
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;\n" /* (%0 & %1) ^ %2 */
        "sub.rn." ELEMENT_NAME "x2 %0, %0, %3;\n mul.rn." ELEMENT_NAME "x2 %0, %0, %4;"
        : "+r"(pair)
        : "n"(TWICE(15)), "n"(TWICE(BASE_BITS | SIGN_BIT)), "r"(m.point), "r"(m.scale));
    return pair;
}
#else
FUNCTION mapping encode_mapping(float scale, float point)
{
    return {bits_of_float(scale), bits_of_float(point)};
}

/* An integer becomes the end of the mantissa of a large float, which is quicker than a conversion.
 */
FUNCTION float unpack_weight(unsigned word, int place, mapping m)
{
    const unsigned code = word >> place * WEIGHT_BITS & (1 << WEIGHT_BITS) - 1;
    const int large = 0x4b400000, pick = 1 << 8 * (place % 4);
    const int sum = WEIGHT_BITS == 4 ? large - SIGN_BIT + (code ^ SIGN_BIT)
                    : IS_SIGNED      ? __dp4a((int)word, pick, large)
                                     : __dp4a(word, (unsigned)pick, (unsigned)large);
    const float value =
        IS_INTEGER ? float_of_bits(sum) - float_of_bits(large) : decode_weight(code);
    return (POINT_BITS ? value - float_of_bits(m.point) : value) * float_of_bits(m.scale);
}

FUNCTION unsigned unpack_pair(const unsigned *words, int number, mapping m)
{
    const unsigned word = words[number * WEIGHT_BITS / 16];
    const int first = WEIGHT_BITS == 4 ? number % 4 : number % 2 * 2;
    return pack_pair(unpack_weight(word, first, m),
                     unpack_weight(word, first + (WEIGHT_BITS == 4 ? 4 : 1), m));
}
#endif
