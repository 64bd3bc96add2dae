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
 * way in, four instructions give it eight neighbours, if it can store so many at once. */
FUNCTION int column_in_line(int line)
{
    return WIDTH == 2 ? line : line / 32 * 32 + line % 8 / 2 * 8 + line % 32 / 8 * 2 + line % 2;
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
    /* Lines past the edge are not read. As copies of the last, they would all wait for one cache
     * line. */
    bool has_row[A_LOADS], has_column[B_LOADS];
} loader;

FUNCTION void copy_line_chunk(unsigned to, GLOBAL const void *from, int bytes, bool is_aligned)
{
    if (is_aligned)
        copy_chunk(to, from, bytes);
    UNROLL
    for (int at = 0; at < 16 && !is_aligned; at += 4)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to + at),
                     "l"((GLOBAL const char *)from + (at < bytes ? at : 0)),
                     "r"(MAX(MIN(bytes - at, 4), 0))
                     : "memory");
}

/* A transposed tile of b has a line for each of its 16 terms. */
FUNCTION unsigned transposed_offset(int k, int column)
{
    return TILE_M * ROW_BYTES + k * TILE_N * 8 + (column ^ (k % 2 + k / 8 * 2) * 4) * 8;
}

FUNCTION void fetch_transposed_b(const arguments *args, const tile *t, index_t step, unsigned stage)
{
    const int own = item_id() % (TILE_N / 2) * 2;
    const index_t column = t->column * TILE_N + own;
    GLOBAL const b_type *first = args->b + locate_column(args, t, 0, 1);
    UNROLL
    for (int i = 0; i < B_LOADS; i++) {
        const int in_tile = (item_id() + i * GROUP_SIZE) / (TILE_N / 2);
        const index_t k = step * TILE_K + in_tile;
        const int bytes = k < args->tap_k ? 8 * (int)MAX(MIN(args->lane_extent - column, 2), 0) : 0;
        copy_chunk(stage + transposed_offset(in_tile, own),
                   first + (bytes ? k * args->b_strides[ROW_AXIS] + column : 0), bytes);
    }
}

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
            const bool inside = l->has_row[i] && is_inside(args, &l->rows[i], &term);
            copy_line_chunk(stage + chunk_offset(line, chunk) + i * LINES_PER_PASS * ROW_BYTES,
                            args->a + (inside ? l->rows[i].offset + term.a_offset : 0),
                            inside ? bytes : 0, A_IS_ALIGNED);
        }
        if (B_IS_TRANSPOSED)
            fetch_transposed_b(args, t, step, stage);
        UNROLL
        for (int i = 0; i < B_LOADS && !B_IS_TRANSPOSED; i++)
            copy_line_chunk(stage + chunk_offset(line, chunk) +
                                (TILE_M + i * LINES_PER_PASS) * ROW_BYTES,
                            args->b + (l->columns[i] + (bytes ? term.b_offset : 0)),
                            l->has_column[i] ? bytes : 0, B_IS_ALIGNED);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
}

#if HAS_F64
/* ldmatrix cannot move f64. K is permuted alike in both operands, so that loads cover all the
 * banks. */
FUNCTION double load_element(unsigned lines, int line, int lane, int term, bool is_transposed)
{
    const int chunk = term + lane % 4 / 2 * 4;
    const unsigned offset = is_transposed ? transposed_offset(2 * chunk + lane % 2, line + lane / 4)
                                          : chunk_offset(line + lane / 4, chunk) + lane % 2 * 8;
    double x;
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(x) : "r"(lines + offset) : "memory");
    return x;
}

FUNCTION void multiply(unsigned stage, int first_row, int first_column, int lane,
                       accumulator sums[WARP_M / 16][WARP_N / 8][4])
{
    UNROLL
    for (int term = 0; term < 4; term += 2) {
        double a[4], b[WARP_N / 8][2];
        UNROLL
        for (int j = 0; j < WARP_N / 4; j++)
            b[j / 2][j % 2] =
                B_IS_TRANSPOSED
                    ? load_element(stage, first_column + j / 2 * 8, lane, term + j % 2, true)
                    : load_element(stage + j / 2 * 8 * ROW_BYTES, TILE_M + first_column, lane,
                                   term + j % 2, false);
        UNROLL
        for (int i = 0; i < WARP_M / 16; i++) {
            UNROLL
            for (int r = 0; r < 4; r++)
                a[r] = load_element(stage + (16 * i + r % 2 * 8) * ROW_BYTES, first_row, lane,
                                    term + r / 2, false);
            UNROLL
            for (int j = 0; j < WARP_N / 8; j++)
                multiply_16x8(sums[i][j], a, b[j]);
        }
    }
}
#else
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
#endif

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    const int lane = item_id() % 32, warp = item_id() / 32;
    const int first_row = warp / (TILE_N / WARP_N) * WARP_M;
    const int first_column = warp % (TILE_N / WARP_N) * WARP_N;
    const unsigned stages = shared_address(shared);
    const tile t = numbered_tile(args, group_id());
    loader l;
    UNROLL
    for (int i = 0; i < A_LOADS; i++) {
        const index_t row = t.row * TILE_M + item_id() / CHUNKS + i * LINES_PER_PASS;
        l.rows[i] = locate_row(args, &t, row, 1);
        l.has_row[i] = row < args->m;
    }
    UNROLL
    for (int i = 0; i < B_LOADS; i++) {
        const index_t column =
            t.column * TILE_N + column_in_line(item_id() / CHUNKS + i * LINES_PER_PASS);
        l.columns[i] = locate_column(args, &t, column, 1);
        l.has_column[i] = column < args->lane_extent;
    }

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
        for (int j = 0; j < WARP_N / 4 / WIDTH; j++) {
            accumulator neighbours[WIDTH];
            UNROLL
            for (int c = 0; c < WIDTH; c++)
                neighbours[c] = sums[i / 2][j * WIDTH / 2 + c / 2][i % 2 * 2 + c % 2];
            finish_sums(args, at, t.column * TILE_N + first_column + (j * 4 + lane % 4) * WIDTH,
                        neighbours);
        }
    }
}
