/* A contraction by mma.sync, under CUDA or OpenCL. Every element type has the same layout in bytes,
 * so only the instruction differs. STAGES - 1 steps are on their way to shared memory, and the next
 * fragments on their way to registers. A group takes one tile after another, and fetches the first
 * steps of each during the epilogue of the one before. */

#define FRAGMENTS (ROW_BYTES / (HAS_F64 ? 64 : 32)) /* along K, in one step */
/* Copies are spread among a step's products, unless they are needed at its end. */
#define FETCHED_PARTS (STAGES > 2 ? FRAGMENTS - 1 : 1)
#define READS_AHEAD (!HAS_F64)     /* whose fragments take too many registers */
#define PACKS (WARP_N / 4 / WIDTH) /* of a thread, in one row */
#define FIRST_ROW (item_id() / 32 / (TILE_N / WARP_N) * WARP_M)
#define FIRST_COLUMN (item_id() / 32 % (TILE_N / WARP_N) * WARP_N)

typedef struct ALIGNED(128) {
    char stages[STAGES][STAGE_BYTES];
} shared_memory;

#if HAS_F64
typedef struct {
    double a[WARP_M / 16][4], b[WARP_N / 16][4];
} fragments;

/* ldmatrix cannot move f64. K is permuted alike in both operands, so that loads cover all the
 * banks. */
FUNCTION double load_element(unsigned lines, int line, int term, bool is_transposed)
{
    const int lane = item_id() % 32, chunk = term + lane % 4 / 2 * 4;
    const unsigned offset = is_transposed ? transposed_offset(2 * chunk + lane % 2, line + lane / 4)
                                          : chunk_offset(line + lane / 4, chunk) + lane % 2 * 8;
    double x;
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(x) : "r"(lines + offset) : "memory");
    return x;
}

FUNCTION void read_fragments(unsigned stage, int number, fragments *f)
{
    UNROLL
    for (int j = 0; j < WARP_N / 4; j++)
        f->b[j / 4][j % 4] =
            B_IS_TRANSPOSED
                ? load_element(stage, FIRST_COLUMN + j / 2 * 8, 2 * number + j % 2, true)
                : load_element(stage + j / 2 * 8 * ROW_BYTES, TILE_M + FIRST_COLUMN,
                               2 * number + j % 2, false);
    UNROLL
    for (int i = 0; i < WARP_M / 4; i++)
        f->a[i / 4][i % 4] = load_element(stage + (i / 4 * 16 + i % 2 * 8) * ROW_BYTES, FIRST_ROW,
                                          2 * number + i % 4 / 2, false);
}
#else
typedef struct {
    unsigned a[WARP_M / 16][4], b[WARP_N / 16][4];
} fragments;

FUNCTION void load_matrices(unsigned from, unsigned *to)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(from)
                 : "memory");
#if ROUNDS_TO_TF32
    UNROLL
    for (int i = 0; i < 4; i++)
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(to[i]) : "f"(float_of_bits(to[i])));
#endif
}

FUNCTION void read_fragments(unsigned stage, int number, fragments *f)
{
    const int lane = item_id() % 32;
    const unsigned a = stage + chunk_offset(FIRST_ROW + lane % 16, 2 * number + lane / 16);
    const unsigned b = stage + chunk_offset(TILE_M + FIRST_COLUMN + lane / 16 * 8 + lane % 8,
                                            2 * number + lane / 8 % 2);
    UNROLL
    for (int i = 0; i < WARP_M / 16; i++)
        load_matrices(a + i * 16 * ROW_BYTES, f->a[i]);
    UNROLL
    for (int j = 0; j < WARP_N / 16; j++)
        load_matrices(b + j * 16 * ROW_BYTES, f->b[j]);
}
#endif

typedef accumulator warp_sums[WARP_M / 16][WARP_N / 8][4];

/* In snake order, so that each product shares an operand with the one before. */
FUNCTION void multiply(const fragments *f, warp_sums sums)
{
    UNROLL
    for (int j = 0; j < WARP_N / 8; j++) {
        UNROLL
        for (int along = 0; along < WARP_M / 16; along++) {
            const int i = j % 2 ? WARP_M / 16 - 1 - along : along;
            multiply_16x8(sums[i][j], f->a[i], &f->b[j / 2][j % 2 * 2]);
        }
    }
}

/* The stages in shared memory: the one that is read, and the one before it, which is filled. */
typedef struct {
    unsigned first, current, previous;
} ring;

FUNCTION void advance(ring *r)
{
    r->previous = r->current;
    r->current =
        r->current == r->first + (STAGES - 1) * STAGE_BYTES ? r->first : r->current + STAGE_BYTES;
}

/* Fills all stages but the current one, of which the last tile's warps may still read fragments. */
FUNCTION void fill_stages(const arguments *args, loader *l, ring *r)
{
    NO_UNROLL
    for (int i = 0; i < STAGES - 1; i++) {
        transfer t;
        advance(r);
        begin_transfer(args, l, r->current, &t);
        fetch_part(args, l, &t, 0, 1);
        end_transfer(&t);
    }
    advance(r);
}

FUNCTION void open_next_stage(ring *r)
{
    wait_for_copies(STAGES - 2);
    group_barrier();
    advance(r);
}

FUNCTION void multiply_tile(const arguments *args, loader *l, ring *r, warp_sums sums)
{
    fragments f[2];
    UNROLL
    for (int i = 0; i < WARP_M * WARP_N / 32; i++)
        sums[i / (WARP_N / 2)][i % (WARP_N / 2) / 4][i % 4] = 0;
    open_next_stage(r);
    if (READS_AHEAD)
        read_fragments(r->current, 0, &f[0]);
    NO_UNROLL
    do {
        transfer t;
        begin_transfer(args, l, r->previous, &t);
        UNROLL
        for (int i = 0; i < FRAGMENTS; i++) {
            if (READS_AHEAD && i == FRAGMENTS - 1) {
                end_transfer(&t);
                open_next_stage(r);
            }
            read_fragments(r->current, (i + READS_AHEAD) % FRAGMENTS, &f[(i + READS_AHEAD) % 2]);
            if (i < FETCHED_PARTS)
                fetch_part(args, l, &t, i, FETCHED_PARTS);
            multiply(&f[i % 2], sums);
        }
        if (!READS_AHEAD)
            open_next_stage(r);
    } while (l->step < l->end_step + (STAGES - 1));
}

/* A store may alias a later load, which would then wait its turn. So the operands of a block of
 * packs are all loaded first. */
FUNCTION void finish_block(const arguments *args, const tile *t, warp_sums sums, int first_i,
                           int first_j)
{
    enum { BLOCK = BLOCK_ROWS * BLOCK_PACKS };
    operands in[BLOCK];
    UNROLL
    for (int n = 0; n < 2 * BLOCK; n++) {
        const int i = first_i + n % BLOCK / BLOCK_PACKS, j = first_j + n % BLOCK_PACKS;
        const index_t row = t->row * TILE_M + FIRST_ROW + 8 * i + item_id() % 32 / 4;
        const index_t column = t->column * TILE_N + FIRST_COLUMN + (4 * j + item_id() % 4) * WIDTH;
        const place at = moved(args, row_place(args, t, MIN(row, args->m - 1)), LANE_AXIS,
                               MIN(column, (args->lane_extent - 1) / WIDTH * WIDTH));
        if (n < BLOCK) {
            load_operands(args, at, ALL_OPERANDS, &in[n]);
            continue;
        }
        results out;
        UNROLL
        for (int c = 0; c < WIDTH; c++)
            evaluate(args, &in[n - BLOCK], c,
                     &sums[i / 2][j * WIDTH / 2 + c / 2][i % 2 * 2 + c % 2], &out);
        if (row < args->m && column < args->lane_extent)
            store_results(args, at, true, &out);
    }
}

FUNCTION void finish_tile(const arguments *args, const tile *t, warp_sums sums)
{
    UNROLL
    for (int i = 0; i < WARP_M / 8; i += BLOCK_ROWS) {
        UNROLL
        for (int j = 0; j < PACKS; j += BLOCK_PACKS)
            finish_block(args, t, sums, i, j);
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    ring r = {shared_address(shared), shared_address(shared)};
    warp_sums sums;
    NO_UNROLL
    for (index_t number = group_id();; number += args->groups) {
        loader l;
        const tile next = numbered_tile(args, number);
        aim_loader(args, &next, &l);
        if (number == group_id())
            wait_for_previous_kernel();
        if (number < args->tiles)
            fill_stages(args, &l, &r);
        if (number != group_id()) {
            const tile done = numbered_tile(args, number - args->groups);
            finish_tile(args, &done, sums);
        }
        if (number >= args->tiles)
            return;
        multiply_tile(args, &l, &r, sums);
    }
}
