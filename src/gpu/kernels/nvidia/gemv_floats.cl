/* gemv.cl's weights of 16 bits, which wait in registers. Four lanes read a chunk of a line, whose
 * terms may come in any order, as long as the source has the same. */

#define CHUNK 32

typedef struct {
    unsigned words[4];
} piece;

typedef struct {
    piece pieces[CHUNKS][2];
} own_weights;

typedef char shared_weights;

#define READ_PIECE(form, to, from, exists, policy, ...)                               \
    do {                                                                              \
        (to).words[0] = (to).words[1] = (to).words[2] = (to).words[3] = 0;            \
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %5, 0; @p ld" form               \
                     ".v4.b32 {%0, %1, %2, %3}, [%4]" policy "; }"                    \
                     : "+r"((to).words[0]), "+r"((to).words[1]), "+r"((to).words[2]), \
                       "+r"((to).words[3])                                            \
                     : "l"(from), "r"((int)(exists)), ##__VA_ARGS__                   \
                     : "memory");                                                     \
    } while (0)

#if HAS_PDL && B_IS_CONSTANT
#define READ_WEIGHTS(to, from, exists)                                                      \
    READ_PIECE(".global.L1::no_allocate.L2::cache_hint.L2::128B", to, from, exists, ", %6", \
               "l"(evict_first()))
#else
#define READ_WEIGHTS(to, from, exists) \
    READ_PIECE(".global.L1::no_allocate.L2::128B", to, from, exists, "")
#endif

#if SOURCE_TERMS
#define SOURCE_SPACE ""
#else
#define SOURCE_SPACE ".global"
#endif

FUNCTION index_t first_term(void)
{
    return item_id() / 32 * CHUNKS * CHUNK + item_id() % 4 * 8;
}

FUNCTION void fetch_weights(const arguments *args, LOCAL shared_weights *unused, own_weights *own)
{
    UNROLL
    for (int c = 0; c < 2; c++) {
        const index_t column = MIN(column_of(args, 8 * c + lane_id() / 4), args->lane_extent - 1);
        GLOBAL const b_type *from = args->b;
#if IS_GATED
        from = c ? args->second_b : from;
#endif
        from += column * args->b_strides[1] + first_term();
        UNROLL
        for (int j = 0; j < CHUNKS; j++)
            READ_WEIGHTS(own->pieces[j][c], from + j * CHUNK, first_term() + j * CHUNK < args->k);
    }
}

FUNCTION void multiply_chunk(const piece weights[2], const piece *source, float *sums)
{
    UNROLL
    for (int w = 0; w < 4; w += 2) {
        const unsigned block[4] = {weights[0].words[w], weights[1].words[w],
                                   weights[0].words[w + 1], weights[1].words[w + 1]};
        multiply_16x8(sums, block, &source->words[w]);
    }
}

FUNCTION void multiply(const arguments *args, LOCAL shared_weights *unused, const own_weights *own,
                       LOCAL warp_sums to)
{
    const int line = lane_id() / 4;
    UNROLL
    for (int first = 0; first < TILE_M; first += 8) {
        GLOBAL const a_type *from =
            args->a + MIN(first + line, args->m - 1) * args->a_strides[0] + first_term();
        piece source[CHUNKS];
        UNROLL
        for (int j = 0; j < CHUNKS; j++)
            READ_PIECE(SOURCE_SPACE, source[j], from + j * CHUNK,
                       first_term() + j * CHUNK < args->k && first + line < args->m, "");
        float sums[4] = {0};
        UNROLL
        for (int j = 0; j < CHUNKS; j++)
            multiply_chunk(own->pieces[j], &source[j], sums);
        UNROLL
        for (int i = 0; i < 4; i++)
            to[first + item_id() % 4 * 2 + i % 2][i / 2 * 8 + line] = sums[i];
    }
}

FUNCTION float checked_sum(const arguments *args, int row, int line, float sum)
{
    return sum;
}
