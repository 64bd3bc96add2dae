/* How quantized_contract.cl loads a span of K: the source, the weights, and each column's scale and
 * zero point.
 *
 * The kernel should be bound by reading the weights. Each warp has room for one span, and refills
 * each group of copies as soon as it has read it, so nearly a whole span is always in flight. */

#define WARPS (GROUP_SIZE / 32)
#define COPY_GROUPS (1 + TILE_N / 16) /* the source, then 16 columns at a time */
#define MAPPINGS ((TILE_N + 31) / 32) /* of a lane, 32 columns apart */

/* The halves of a gated tile are the same columns of two matrices. */
#define STORED_N (IS_GATED ? TILE_N / 2 : TILE_N)

typedef struct {
    index_t row, column; /* the first */
    int rows, columns;   /* that are inside the tensors */
} tile;

/* What lies past the tensors' edges is never filled, and reaches only sums that are never stored.
 */
typedef struct {
    a_type source[TILE_M][SPAN];
    b_lanes pieces[TILE_N / 8][32];
    mapping mappings[TILE_N];
} span;

/* A swizzle of chunks of eight terms, so that eight lanes cover all the banks. Padding the rows
 * would do that too, but copies that straddle 128 bytes are much slower. */
FUNCTION LOCAL a_type *source_at(LOCAL span *s, int row, int term)
{
    return &s->source[row][term ^ row % 2 * 8 ^ term / 64 * 16];
}

/* A lane's cursor over rows or columns. It takes three registers, where the compiler would keep one
 * for each line's offset. */
typedef struct {
    GLOBAL const char *at;
    int64 stride; /* in bytes */
    int lines_left;
} walk;

/* With a branch in place of the predicate, the compiler would compute each address from nothing. */
#define COPY_AND_PASS(cache, to, w, bytes, lines)                               \
    do {                                                                        \
        asm volatile("{ .reg .pred p; setp.gt.s32 p, %0, 0; @p cp.async." cache \
                     ".shared.global [%1], [%2], %3; }" ::"r"((w)->lines_left), \
                     "r"(shared_address(to)), "l"((w)->at), "n"(bytes)          \
                     : "memory");                                               \
        (w)->at += (lines) * (w)->stride;                                       \
        (w)->lines_left -= (lines);                                             \
    } while (0)

#if PIECE_BYTES == 16
#define PIECE_CACHE "cg"
#else
#define PIECE_CACHE "ca" /* shorter copies cannot pass by the first-level cache */
#endif

FUNCTION void fetch_source(const arguments *args, const tile *t, index_t number, LOCAL span *s)
{
    enum { CHUNKS = SPAN / 8, LINES = 32 / CHUNKS };
    const int row = lane_id() / CHUNKS, term = lane_id() % CHUNKS * 8;
    const index_t offset = (t->row + row) * args->a_strides[0] + number * SPAN + term;
    walk w = {(GLOBAL const char *)(args->a + offset), 2 * (int64)args->a_strides[0],
              number < args->spans ? t->rows - row : 0};
    UNROLL
    for (int i = 0; i < TILE_M; i += LINES)
        COPY_AND_PASS("cg", source_at(s, row + i, term), &w, 16, LINES);
    commit_copies();
}

FUNCTION walk walk_weights(const arguments *args, const tile *t, index_t number, int first_column)
{
    const index_t offset = (t->column + lane_id() / 4) * args->b_strides[1] +
                           (4 * number + lane_id() % 4) * PIECE_BYTES;
    const walk w = {(GLOBAL const char *)(weights_of(args, first_column >= STORED_N).b + offset),
                    args->b_strides[1], number < args->spans ? t->columns - lane_id() / 4 : 0};
    return w;
}

/* A lane reads only the pieces that it fetched, so they need no barrier. */
FUNCTION void fetch_pieces(const arguments *args, const tile *t, index_t number, int first, walk *w,
                           LOCAL span *s)
{
    if (8 * first % STORED_N == 0)
        *w = walk_weights(args, t, number, 8 * first);
    UNROLL
    for (int j = first; j < first + 2; j++)
        COPY_AND_PASS(PIECE_CACHE, &s->pieces[j][lane_id()], w, PIECE_BYTES, 8);
    commit_copies();
}

/* Brings each warp's first span into the second-level cache. That is coherent, so this may precede
 * wait_for_previous_kernel(). More only delays the first products. */
FUNCTION void prefetch_weights(const arguments *args, const tile *t)
{
#if PTX_ARCHITECTURE >= 90 && !defined __OPENCL_VERSION__ && PIECE_BYTES == 16
    const int column = lane_id() * WARPS + item_id() / 32; /* a warp asks for one at a time */
    if (column < t->columns)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
                         args->b + (t->column + column) * args->b_strides[1]),
                     "r"((int)MIN(WARPS, args->spans) * 4 * PIECE_BYTES));
#endif
}

/* Clamped to the last column. */
FUNCTION index_t mapped_column(const tile *t, int i)
{
    return t->column + MIN(32 * i % STORED_N + lane_id(), t->columns - 1);
}

/* Ends in a barrier, without which the compiler puts the loads off until they are needed. */
FUNCTION void fetch_mappings(const arguments *args, const tile *t, index_t number,
                             stored_mapping stored[MAPPINGS])
{
    number = MIN(number, args->spans - 1);
    UNROLL
    for (int i = 0; i < MAPPINGS; i++) {
        const arguments own = weights_of(args, 32 * i >= STORED_N);
        load_mapping(&own, number, mapped_column(t, i), &stored[i]);
    }
    warp_barrier();
}

FUNCTION void decode_mappings(const arguments *args, const tile *t, index_t number,
                              const stored_mapping stored[MAPPINGS], float excess, LOCAL span *s)
{
    UNROLL
    for (int i = 0; i < MAPPINGS; i++) {
        const mapping m = decode_mapping(args, number, mapped_column(t, i), &stored[i], excess);
        if (32 * i + lane_id() < TILE_N)
            s->mappings[32 * i + lane_id()] = m;
    }
}
