/* Quantised weights on their way to mma.sync, as the instruction's operand of 16 lines. A span of K
 * has one scale and one zero point, and the order of its terms is free, as long as the source has
 * the same. Four neighbouring lanes each take a piece of a span. */

#define PIECE (SPAN / 4)
#define PIECE_BYTES (PIECE * WEIGHT_BITS / 8)
#define PAIRS (PIECE / 2)
#define TWICE(half) ((half)*0x10001u)

/* A nibble at the top of the mantissa of 16 makes 16 plus the nibble. */
#if IS_BF16
enum { ONE = 0x3f80, SIXTEEN = 0x4180, NIBBLE_PLACE = 3 };
#define PACK "cvt.rn.bf16x2.f32"
#else
enum { ONE = 0x3c00, SIXTEEN = 0x4c00, NIBBLE_PLACE = 6 };
#define PACK "cvt.rn.f16x2.f32"
#endif
/* The bias of weight_pair()'s result. It is subtracted with the zero point. */
#define EXCESS (WEIGHT_BITS == 4 ? 16 + 8 * IS_SIGNED : 0)

FUNCTION unsigned pick_bytes(unsigned low, unsigned high, unsigned selectors)
{
    unsigned picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selectors));
    return picked;
}

#if WEIGHT_BITS == 4
/* A word's pair p has its terms p and p + 4, which one mask finds. */
FUNCTION unsigned weight_pair(const b_lanes *piece, int p)
{
    const unsigned word = piece->words[p / 4];
    const int shift = 4 * (p % 4) - NIBBLE_PLACE;
    unsigned pair;
    asm("lop3.b32 %0, %1, %2, %3, 0x6a;" /* (%1 & %2) ^ %3 */
        : "=r"(pair)
        : "r"(word >> MAX(shift, 0) << MAX(-shift, 0)), "n"(TWICE(15 << NIBBLE_PLACE)),
          "n"(TWICE(SIXTEEN | 8 * IS_SIGNED << NIBBLE_PLACE)));
    return pair;
}

FUNCTION unsigned source_pair(const a_lanes *piece, int p)
{
    const int first = p / 4 * 4 + p % 4 / 2;
    return pick_bytes(piece->words[first], piece->words[first + 2], p % 2 ? 0x7632 : 0x5410);
}
#else
FUNCTION float weight_at(const b_lanes *piece, int k)
{
#if IS_INTEGER
    /* The byte becomes the end of the mantissa of 2^23, which is quicker than a conversion. */
    const unsigned word = piece->words[k / 4] ^ 0x80808080u * IS_SIGNED;
    return float_of_bits(pick_bytes(word, 0x4b000000, 0x7440 + k % 4)) -
           (8388608.0f + 128 * IS_SIGNED);
#else
    return decode_b((b_type)(piece->words[k / 4] >> k % 4 * 8));
#endif
}

FUNCTION unsigned weight_pair(const b_lanes *piece, int p)
{
    unsigned pair;
    asm(PACK " %0, %1, %2;"
        : "=r"(pair)
        : "f"(weight_at(piece, 2 * p + 1)), "f"(weight_at(piece, 2 * p)));
    return pair;
}

FUNCTION unsigned source_pair(const a_lanes *piece, int p)
{
    return piece->words[p];
}
#endif

/* Adds a span of two lines of weights times that of `count` blocks of eight rows. */
FUNCTION void multiply_pieces(const b_lanes pieces[2], const unsigned *pairs, int count,
                              float (*products)[4])
{
    UNROLL
    for (int p = 0; p < PAIRS; p += 2) {
        unsigned weights[4];
        UNROLL
        for (int r = 0; r < 4; r++)
            weights[r] = weight_pair(&pieces[r % 2], p + r / 2);
        UNROLL
        for (int i = 0; i < count; i++)
            multiply_16x8(products[i], weights, &pairs[i * PAIRS + p]);
    }
}

/* The arguments that describe the first matrix of weights, or the second. */
FUNCTION arguments weights_of(const arguments *args, bool is_second)
{
    arguments own = *args;
#if IS_GATED
    if (!is_second)
        return own;
    own.b = args->second_b;
#if HAS_SCALES
    own.scales = args->second_scales;
#endif
#if HAS_POINTS
    own.points = args->second_points;
#endif
#endif
    return own;
}

typedef struct ALIGNED(8) {
    float scale, point;
} mapping;

/* Kept undecoded, so that nothing waits for the load until the span is used. */
typedef struct {
#if HAS_SCALES
    scales_type scale;
#endif
#if HAS_POINTS
    points_type point;
#endif
    char never_empty;
} stored_mapping;

#define MAPPING_INDEX(name)                                           \
    (quotient(number, args->name##_spans) * args->name##_strides[0] + \
     column * args->name##_strides[1])

FUNCTION void load_mapping(const arguments *args, index_t number, index_t column,
                           stored_mapping *stored)
{
#if HAS_SCALES
    stored->scale = args->scales[MAPPING_INDEX(scales)];
#endif
#if HAS_POINTS
    stored->point = args->points[MAPPING_INDEX(points) >> (POINT_BITS == 4)];
#endif
}

/* `excess` is added to the zero point. */
FUNCTION mapping decode_mapping(const arguments *args, index_t number, index_t column,
                                const stored_mapping *stored, float excess)
{
    mapping m = {1, excess};
#if HAS_SCALES
    m.scale = decode_scales(stored->scale);
#endif
#if POINT_BITS == 4
    const int half_byte = MAPPING_INDEX(points) & 1;
    m.point += decode_points((points_type)(stored->point >> 4 * half_byte & 15));
#elif HAS_POINTS
    m.point += (float)decode_points(stored->point);
#endif
    return m;
}

/* Scales and zero points are applied to sums. An infinite or huge source can then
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
