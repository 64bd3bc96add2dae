/* A contraction on the tensor cores of sm_80 and later, under CUDA or OpenCL. Both operands are
 * contiguous along K. Asynchronous copies keep STAGES - 1 pairs of tiles in flight. Every element
 * type has the same layout in bytes, so only the instruction differs. */

#define CHUNKS (ROW_BYTES / 16)
#define CHUNK_ELEMENTS (16 / (int)sizeof(a_type))
#define LINES_PER_PASS (GROUP_SIZE / CHUNKS)
#define A_LOADS (TILE_M / LINES_PER_PASS)
#define B_LOADS (TILE_N / LINES_PER_PASS)
#define STAGE_BYTES ((TILE_M + TILE_N) * ROW_BYTES)

typedef struct ALIGNED(128) {
    char stages[STAGES][STAGE_BYTES];
} shared_memory;

/* A swizzle, so that eight lines of one chunk cover all the banks. */
FUNCTION unsigned chunk_offset(int line, int chunk)
{
    return line * ROW_BYTES + (chunk ^ (line * CHUNKS / 8 % CHUNKS)) * 16;
}

/* The instruction gives a thread two columns in eight. With the columns shuffled like this on the
 * way in, four instructions give it eight neighbours, which it can store at once. */
FUNCTION int column_in_line(int line)
{
    return line / 32 * 32 + line % 8 / 2 * 8 + line % 32 / 8 * 2 + line % 2;
}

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

typedef struct {
    a_row rows[A_LOADS];
    index_t columns[B_LOADS];
} loader;

/* Always ends a group of copies, even an empty one, so that groups count steps. */
FUNCTION void fetch(const arguments *args, const tile *t, const loader *l, index_t step,
                    unsigned stage)
{
    const int line = item_id() / CHUNKS, chunk = item_id() % CHUNKS;
    const sum_term term = locate_term(args, step * TILE_K + chunk * CHUNK_ELEMENTS);
    const int bytes = (int)MAX(MIN(term.k_left, CHUNK_ELEMENTS), 0) * (int)sizeof(a_type);
    if (step < t->end_step) {
        UNROLL
        for (int i = 0; i < A_LOADS; i++) {
            const bool inside = is_inside(args, &l->rows[i], &term);
            copy_chunk(stage + chunk_offset(line, chunk) + i * LINES_PER_PASS * ROW_BYTES,
                       args->a + (inside ? l->rows[i].offset + term.a_offset : 0),
                       inside ? bytes : 0);
        }
        UNROLL
        for (int i = 0; i < B_LOADS; i++)
            copy_chunk(stage + chunk_offset(line, chunk) +
                           (TILE_M + i * LINES_PER_PASS) * ROW_BYTES,
                       args->b + (l->columns[i] + (bytes ? term.b_offset : 0)), bytes);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
}

FUNCTION void multiply(unsigned stage, int first_row, int first_column, int lane,
                       accumulator sums[WARP_M / 16][WARP_N / 8][4])
{
    UNROLL
    for (int chunk = 0; chunk < CHUNKS; chunk += 2) {
        const unsigned a_start = stage + chunk_offset(first_row + lane % 16, chunk + lane / 16);
        const unsigned b_start =
            stage +
            chunk_offset(TILE_M + first_column + lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2);
        unsigned a[WARP_M / 16][4], b[WARP_N / 16][4];
        UNROLL
        for (int i = 0; i < WARP_M / 16; i++)
            load_matrices(a_start + i * 16 * ROW_BYTES, a[i]);
        UNROLL
        for (int j = 0; j < WARP_N / 16; j++)
            load_matrices(b_start + j * 16 * ROW_BYTES, b[j]);
        UNROLL
        for (int i = 0; i < WARP_M / 16; i++) {
            UNROLL
            for (int j = 0; j < WARP_N / 8; j++)
                multiply_16x8(sums[i][j], a[i], &b[j / 2][j % 2 * 2]);
        }
    }
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int lane = item_id() % 32, warp = item_id() / 32;
    const int first_row = warp / (TILE_N / WARP_N) * WARP_M;
    const int first_column = warp % (TILE_N / WARP_N) * WARP_N;
    const unsigned stages = shared_address(shared);
    const tile t = numbered_tile(args, group_id());
    loader l;
    UNROLL
    for (int i = 0; i < A_LOADS; i++)
        l.rows[i] =
            locate_row(args, &t, t.row * TILE_M + item_id() / CHUNKS + i * LINES_PER_PASS, 1);
    UNROLL
    for (int i = 0; i < B_LOADS; i++)
        l.columns[i] = locate_column(
            args, &t, t.column * TILE_N + column_in_line(item_id() / CHUNKS + i * LINES_PER_PASS),
            1);

    accumulator sums[WARP_M / 16][WARP_N / 8][4] = {{{0}}};
    wait_for_previous_kernel();
    UNROLL
    for (int i = 0; i < STAGES - 1; i++)
        fetch(args, &t, &l, t.first_step + i, stages + i * STAGE_BYTES);
    unsigned current = stages, previous = stages + (STAGES - 1) * STAGE_BYTES;
    for (index_t step = t.first_step; step < t.end_step; step++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        group_barrier();
        fetch(args, &t, &l, step + STAGES - 1, previous);
        multiply(current, first_row, first_column, lane, sums);
        previous = current;
        current = current == stages + (STAGES - 1) * STAGE_BYTES ? stages : current + STAGE_BYTES;
    }

    UNROLL
    for (int i = 0; i < WARP_M / 8; i++) {
        const index_t row = t.row * TILE_M + first_row + i * 8 + lane / 4;
        if (row >= args->m)
            continue;
        const place at = row_place(args, &t, row);
        UNROLL
        for (int j = 0; j < WARP_N / 32; j++) {
            accumulator neighbours[8];
            UNROLL
            for (int c = 0; c < 8; c++)
                neighbours[c] = sums[i / 2][j * 4 + c / 2][i % 2 * 2 + c % 2];
            finish_sums(args, at, t.column * TILE_N + first_column + j * 32 + lane % 4 * 8,
                        neighbours);
        }
    }
}
