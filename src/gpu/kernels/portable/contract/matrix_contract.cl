/* A contraction on AMD's or Intel's matrix units. Both operands are contiguous along K.
 * A step brings four chunks of 16 bytes from each line, a row of a or a column of b, through
 * registers into local memory. Each sub-group owns DOWN x ACROSS fragments of the product.
 *
 * The vendor's file, which comes before this one, has all that differs:
 *
 *   a_place(line, chunk), b_place         where a chunk lies in local memory; at most 5 to a line
 *   read_a(chunks, line, slice), read_b   the fragment that starts at a line; a step has SLICES
 *   multiply(a, b, sums)                  gives sums + a b
 *   write_sums(to, sums)                  stores a fragment of the product, row after row
 */

#define CHUNK_ELEMENTS (16 / (int)sizeof(a_type))
#define LINES_PER_PASS (GROUP_SIZE / 4)
#define A_LOADS (TILE_M / LINES_PER_PASS)
#define B_LOADS (TILE_N / LINES_PER_PASS)
#define OWN_COLUMNS (ACROSS * FRAGMENT_N)
#define STAGED_ROWS (TILE_M / DOWN)
#define PACKS_OF_FRAGMENT (FRAGMENT_N / WIDTH)
#define PACKS_ABREAST (TILE_N / WIDTH)

typedef LANES(accumulator, WIDTH, accumulator, uint4) sum_pack;

typedef union {
    struct {
        uint4 a[TILE_M * 5], b[TILE_N * 5];
    } tiles;
    /* One row of fragments from each sub-group. The extra line spreads them over the banks. */
    sum_pack staged[STAGED_ROWS / FRAGMENT_M][TILE_N / FRAGMENT_N][FRAGMENT_M + 1]
                   [PACKS_OF_FRAGMENT];
} shared_memory;

#define loaded_line(load) (item_id() / 4 + (load)*LINES_PER_PASS)
#define loaded_chunk() (item_id() % 4)

/* The first `count` elements of a chunk, and then zeros. */
FUNCTION uint4 load_chunk(GLOBAL const void *from, index_t count)
{
    union {
        unsigned words[4];
        uint4 whole;
    } chunk = {{0}};
    if (count >= CHUNK_ELEMENTS) {
        chunk.whole = *(GLOBAL const uint4 *)from;
    } else if (!WHOLE_CHUNKS && count > 0) {
        NO_UNROLL
        for (int byte = 0; byte < (int)(count * sizeof(a_type)); byte++) {
            const unsigned bits = (unsigned)((GLOBAL const unsigned char *)from)[byte];
            UNROLL
            for (int i = 0; i < 4; i++)
                chunk.words[i] |= i == byte / 4 ? bits << byte % 4 * 8 : 0;
        }
    }
    return chunk.whole;
}

typedef struct {
    a_row rows[A_LOADS];
    index_t columns[B_LOADS];
    uint4 a[A_LOADS];
#if IS_QUANTIZED
    packed_chunk b[B_LOADS];
    bool has_terms;
#else
    uint4 b[B_LOADS];
#endif
} loader;

FUNCTION void fetch(const arguments *args, loader *l, index_t step)
{
    const sum_term term = locate_term(args, step * TILE_K + loaded_chunk() * CHUNK_ELEMENTS);
    UNROLL
    for (int i = 0; i < A_LOADS; i++)
        l->a[i] = load_chunk(args->a + (l->rows[i].offset + term.a_offset),
                             is_inside(args, &l->rows[i], &term) ? term.k_left : 0);
    UNROLL
    for (int i = 0; i < B_LOADS; i++) {
#if IS_QUANTIZED
        l->b[i] = load_packed_chunk(args, l->columns[i], &term);
        l->has_terms = term.k_left > 0;
#else
        l->b[i] = load_chunk(args->b + (l->columns[i] + term.b_offset), term.k_left);
#endif
    }
}

FUNCTION void deposit(const loader *l, LOCAL shared_memory *shared)
{
    UNROLL
    for (int i = 0; i < A_LOADS; i++)
        shared->tiles.a[a_place(loaded_line(i), loaded_chunk())] = l->a[i];
    UNROLL
    for (int i = 0; i < B_LOADS; i++) {
#if IS_QUANTIZED
        const uint4 chunk = unpack_chunk(&l->b[i], l->has_terms);
#else
        const uint4 chunk = l->b[i];
#endif
        shared->tiles.b[b_place(loaded_line(i), loaded_chunk())] = chunk;
    }
}

FUNCTION void multiply_tiles(LOCAL const shared_memory *shared, int first_row, int first_column,
                             sum_fragment sums[DOWN][ACROSS])
{
    UNROLL
    for (int slice = 0; slice < SLICES; slice++) {
        a_fragment a[DOWN];
        UNROLL
        for (int i = 0; i < DOWN; i++)
            a[i] = read_a(shared->tiles.a, first_row + i * FRAGMENT_M, slice);
        UNROLL
        for (int j = 0; j < ACROSS; j++) {
            const b_fragment b = read_b(shared->tiles.b, first_column + j * FRAGMENT_N, slice);
            UNROLL
            for (int i = 0; i < DOWN; i++)
                sums[i][j] = multiply(a[i], b, sums[i][j]);
        }
    }
}

/* Runs the epilogue on the staged sums, which are row `down` of each sub-group's fragments. */
FUNCTION void finish_staged(const arguments *args, LOCAL const shared_memory *shared, const tile *t,
                            int down)
{
    const int pack = item_id() % PACKS_ABREAST;
    NO_UNROLL
    for (int line = item_id() / PACKS_ABREAST; line < STAGED_ROWS;
         line += GROUP_SIZE / PACKS_ABREAST) {
        const index_t row =
            t->row * TILE_M + (line / FRAGMENT_M * DOWN + down) * FRAGMENT_M + line % FRAGMENT_M;
        const sum_pack sums = shared->staged[line / FRAGMENT_M][pack / PACKS_OF_FRAGMENT]
                                            [line % FRAGMENT_M][pack % PACKS_OF_FRAGMENT];
        if (row < args->m)
            finish_sums(args, row_place(args, t, row), t->column * TILE_N + pack * WIDTH,
                        sums.lane);
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int first_row = sub_group_id() / (TILE_N / OWN_COLUMNS) * (DOWN * FRAGMENT_M);
    const int first_column = sub_group_id() % (TILE_N / OWN_COLUMNS) * OWN_COLUMNS;
    const tile t = numbered_tile(args, group_id());
    loader l;
    UNROLL
    for (int i = 0; i < A_LOADS; i++)
        l.rows[i] = locate_row(args, &t, t.row * TILE_M + loaded_line(i), 1);
    UNROLL
    for (int i = 0; i < B_LOADS; i++)
        l.columns[i] = locate_column(args, &t, t.column * TILE_N + loaded_line(i), 1);

    sum_fragment sums[DOWN][ACROSS];
    UNROLL
    for (int i = 0; i < DOWN * ACROSS; i++)
        sums[i / ACROSS][i % ACROSS] = (sum_fragment)0;
    wait_for_previous_kernel();
    fetch(args, &l, t.first_step);
    index_t step = t.first_step;
    do {
        deposit(&l, shared);
        fetch(args, &l, step + 1);
        group_barrier();
        multiply_tiles(shared, first_row, first_column, sums);
        group_barrier();
    } while (++step < t.end_step);

    /* Through local memory, each item gets neighbours, and the epilogue is compiled only once. */
    NO_UNROLL
    for (int down = 0; down < DOWN; down++) {
        UNROLL
        for (int i = 0; i < DOWN * ACROSS; i++)
            if (i / ACROSS == down)
                write_sums(
                    (LOCAL accumulator *)shared->staged[first_row / (DOWN * FRAGMENT_M)]
                                                       [first_column / FRAGMENT_N + i % ACROSS],
                    sums[i / ACROSS][i % ACROSS]);
        group_barrier();
        finish_staged(args, shared, &t, down);
        group_barrier();
    }
}
