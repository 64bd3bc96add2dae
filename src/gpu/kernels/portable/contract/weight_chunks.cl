/* Quantised weights for matrix units, in chunks of eight neighbours along K. A chunk has one scale
 * and one zero point, and is rounded to the 16-bit type of a. */

typedef struct {
    unsigned words[WEIGHT_BITS / 4];
    float scale, point;
} packed_chunk;

/* Past the end it reads the last chunk again, since a branch would wait for the loads. */
FUNCTION packed_chunk load_packed_chunk(const arguments *args, index_t column, const sum_term *term)
{
    const index_t k = args->tap_k - MAX(term->k_left, 8);
    GLOBAL const unsigned *from =
        (GLOBAL const unsigned *)args->weights + OFFSET(weights, k, column) / (32 / WEIGHT_BITS);
    packed_chunk packed;
    UNROLL
    for (int i = 0; i < LENGTH(packed.words); i++)
        packed.words[i] = from[i];
    packed.scale = scale_at(args, k, column);
    packed.point = zero_point_at(args, k, column);
    return packed;
}

FUNCTION uint4 unpack_chunk(const packed_chunk *packed, bool exists)
{
    union {
        unsigned pairs[4];
        uint4 whole;
    } chunk = {{0}};
    UNROLL
    for (int i = 0; i < 8; i++) {
        const unsigned code =
            packed->words[i * WEIGHT_BITS / 32] >> i * WEIGHT_BITS % 32 & ((1 << WEIGHT_BITS) - 1);
        const float weight = (decode_weights((weights_type)code) - packed->point) * packed->scale;
        chunk.pairs[i / 2] |= exists ? (unsigned)encode_a(weight) << i % 2 * 16 : 0;
    }
    return chunk.whole;
}
