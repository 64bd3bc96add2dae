/* Attention on the tensor cores of Turing and later, under CUDA or OpenCL. Each warp has BLOCKS
 * blocks of 16 rows. If the tile has only one block, as in decoding, the warps share out its
 * columns instead. Asynchronous copies keep STAGES - 1 tiles of columns in flight. */

#define COLUMN_WARPS (TILE_N / WARP_N)
#define WARP_ROW (item_id() / 32 / COLUMN_WARPS * BLOCKS * 16)
#define WARP_COLUMN (item_id() / 32 % COLUMN_WARPS * WARP_N)
#define CHUNKS (HEAD / 8)
#define LINES_PER_PASS (GROUP_SIZE / LINE_ITEMS)
#define LINE_BYTES (2 * HEAD + 16) /* padded, so that eight lines cover all the banks */

typedef struct ALIGNED(16) {
    char columns[2][TILE_N * LINE_BYTES];
#if ROWS_ARE_KEYS
    float2 statistics[TILE_N];
#endif
} stage;

typedef struct ALIGNED(128) {
    char rows[2 - IS_FORWARD][TILE_M * LINE_BYTES];
    stage stages[STAGES];
} shared_memory;

FUNCTION void copy_elements(unsigned tile, int line, int chunk, GLOBAL const element *from,
                            int size)
{
    const int bytes = 2 * MIN(size - 8 * chunk, 8);
    const unsigned to = tile + line * LINE_BYTES + 16 * chunk;
    from += bytes > 0 ? 8 * chunk : 0;
#if HAS_PDL && COLUMN_WARPS > 1
    /* Decoding reads its cache once. */
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(to),
                 "l"(from), "r"(MAX(bytes, 0)), "l"(evict_first())
                 : "memory");
#else
    copy_chunk(to, from, MAX(bytes, 0));
#endif
}

FUNCTION void fetch_rows(const arguments *args, LOCAL shared_memory *shared, const work_tile *work)
{
    for (int i = item_id(); i < TILE_M * CHUNKS; i += GROUP_SIZE) {
        const line_index row = find_row(args, work, i / CHUNKS);
        copy_elements(shared_address(shared->rows[0]), i / CHUNKS, i % CHUNKS,
                      ROW_OF(row_0, work, row), args->sizes[0]);
#if !IS_FORWARD
        copy_elements(shared_address(shared->rows[1]), i / CHUNKS, i % CHUNKS,
                      ROW_OF(row_1, work, row), args->sizes[1]);
#endif
    }
}

/* A thread's lines are evenly spaced. Those of a whole tile need no conditions. */
FUNCTION void fetch_operand(const arguments *args, unsigned to, GLOBAL const element *head,
                            index_t stride, int size, int first, bool is_whole)
{
    const int own = item_id() / LINE_ITEMS;
    GLOBAL const element *from = head + (int64)(first + own) * stride;
    UNROLL
    for (int pass = 0; pass < TILE_N;
         pass += LINES_PER_PASS, from += (int64)stride * LINES_PER_PASS) {
        const bool exists = is_whole || column_exists(args, first + own + pass);
        UNROLL
        for (int start = 0; start < CHUNKS; start += LINE_ITEMS)
            copy_elements(to, own + pass, start + item_id() % LINE_ITEMS, exists ? from : head,
                          exists ? size : 0);
    }
}

FUNCTION void fetch_operands(const arguments *args, LOCAL stage *to, const work_tile *work,
                             line_index first, bool is_whole)
{
    const line_index head = {first.head, 0};
    fetch_operand(args, shared_address(to->columns[0]), ROW_OF(column_0, work, head),
                  args->column_0_strides[2], args->sizes[0], first.position, is_whole);
    fetch_operand(args, shared_address(to->columns[1]), ROW_OF(column_1, work, head),
                  args->column_1_strides[2], args->sizes[1], first.position, is_whole);
}

/* Always ends a group of copies, even an empty one, so that groups count steps. */
FUNCTION void fetch_columns(const arguments *args, LOCAL shared_memory *shared,
                            const work_tile *work, int step, line_index *first)
{
    LOCAL stage *to = &shared->stages[step % STAGES];
    if (step < work->steps) {
        if (column_exists(args, first->position) &&
            column_exists(args, first->position + TILE_N - 1))
            fetch_operands(args, to, work, *first, true);
        else
            fetch_operands(args, to, work, *first, false);
#if ROWS_ARE_KEYS
        const int own = first->position + 2 * item_id();
        const int count = column_exists(args, own) + column_exists(args, own + 1);
        const line_index query = {first->head, count ? own : 0};
        if (2 * item_id() < TILE_N)
            copy_chunk(shared_address(&to->statistics[2 * item_id()]),
                       ROW_OF(statistics, work, query), 8 * count);
#endif
        *first = next_columns(work, *first);
    }
    commit_copies();
}

#define LOAD_MATRICES(form, from, to)                                                       \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"((to)[0]), "=r"((to)[1]), "=r"((to)[2]), "=r"((to)[3])               \
                 : "r"(from)                                                                \
                 : "memory")

/* rows x columns^T for operand `which`: S for 0, and dP for 1. */
FUNCTION void multiply_qk(LOCAL shared_memory *shared, LOCAL stage *s, int which,
                          float products[BLOCKS][SCORES])
{
    const int lane = item_id() % 32;
    const unsigned rows =
        shared_address(shared->rows[which]) + (WARP_ROW + lane % 16) * LINE_BYTES + lane / 16 * 16;
    const unsigned columns = shared_address(s->columns[which]) +
                             (WARP_COLUMN + lane / 16 * 8 + lane % 8) * LINE_BYTES +
                             lane / 8 % 2 * 16;
    UNROLL
    for (int i = 0; i < BLOCKS * SCORES; i++)
        products[i / SCORES][i % SCORES] = 0;
    UNROLL
    for (int k = 0; k < HEAD_K / 16; k++) {
        unsigned a[BLOCKS][4], b[4];
        UNROLL
        for (int block = 0; block < BLOCKS; block++)
            LOAD_MATRICES("", rows + block * 16 * LINE_BYTES + 32 * k, a[block]);
        UNROLL
        for (int n = 0; n < WARP_N / 16; n++) {
            LOAD_MATRICES("", columns + n * 16 * LINE_BYTES + 32 * k, b);
            UNROLL
            for (int i = 0; i < 2 * BLOCKS; i++)
                multiply_16x8(&products[i / 2][8 * n + i % 2 * 4], a[i / 2], &b[i % 2 * 2]);
        }
    }
}

/* sums += p x columns. `columns` is their address in shared memory. */
FUNCTION void multiply_pv(float p[BLOCKS][SCORES], unsigned columns, float sums[BLOCKS][SUMS])
{
    unsigned a[BLOCKS][SCORES / 2], b[4];
    UNROLL
    for (int block = 0; block < BLOCKS; block++)
        pack_scores(p[block], a[block]);
    columns += (WARP_COLUMN + item_id() % 16) * LINE_BYTES + item_id() % 32 / 16 * 16;
    UNROLL
    for (int k = 0; k < WARP_N / 16; k++) {
        UNROLL
        for (int n = 0; n < WIDTH / 16; n++) {
            LOAD_MATRICES(".trans", columns + k * 16 * LINE_BYTES + 32 * n, b);
            UNROLL
            for (int i = 0; i < 2 * BLOCKS; i++)
                multiply_16x8(&sums[i / 2][8 * n + i % 2 * 4], &a[i / 2][4 * k], &b[i % 2 * 2]);
        }
    }
}

FUNCTION void drop_out(const arguments *args, const work_tile *work, const row_pair *rows,
                       line_index first, float *values)
{
    UNROLL
    for (int i = 0; i < SCORES && HAS_DROPOUT; i++)
        values[i] *= dropout_at(args, work, find_row(args, work, rows->in_tile + 8 * HALF_OF(i)),
                                first.head, first.position + OWN_COLUMN + COLUMN_OF(i));
}

FUNCTION void take_step(const arguments *args, LOCAL shared_memory *shared, LOCAL stage *s,
                        const work_tile *work, line_index first, row_pair *rows,
                        float sums[1 + ROWS_ARE_KEYS][BLOCKS][SUMS])
{
    float scores[BLOCKS][SCORES];
    first.position += WARP_COLUMN;
    multiply_qk(shared, s, 0, scores);
#if IS_FORWARD
    UNROLL
    for (int block = 0; block < BLOCKS; block++) {
        float rescale[2];
        mask_scores(args, work, &rows[block], first, scores[block]);
        online_softmax(args, &rows[block], scores[block], rescale);
        rescale_sums(sums[0][block], rescale);
        drop_out(args, work, &rows[block], first, scores[block]);
    }
    multiply_pv(scores, shared_address(s->columns[1]), sums[0]);
#else
    LOCAL const float2 *of_columns = (LOCAL const float2 *)(s->columns + 2);
    float ds[BLOCKS][SCORES];
    mask_scores(args, work, rows, first, scores[0]);
    multiply_qk(shared, s, 1, ds);
    recompute_p(args, rows, of_columns, scores[0]);
    drop_out(args, work, rows, first, ds[0]);
    compute_ds(rows, of_columns, scores[0], ds[0]);
    if (ROWS_ARE_KEYS)
        drop_out(args, work, rows, first, scores[0]);
    UNROLL
    for (int i = 0; i <= ROWS_ARE_KEYS; i++)
        multiply_pv(i ? scores : ds, shared_address(s->columns[i]) + 2 * work->split * WIDTH,
                    sums[i]);
#endif
}

/* Combines the warps' partial results for the same rows in the first warp. They pass through the
 * stages' shared memory. */
FUNCTION void merge_warps(LOCAL shared_memory *shared, row_pair *rows, float *sums)
{
    LOCAL float(*found)[SUMS + 4][32] = (LOCAL float(*)[SUMS + 4][32]) shared->stages;
    const int warp = item_id() / 32, lane = item_id() % 32;
    group_barrier();
    UNROLL
    for (int i = 0; i < SUMS + 4; i++)
        if ((i < SUMS ? HALF_OF(i) : i % 2) < HALVES)
            found[warp][i][lane] = i < SUMS       ? sums[i]
                                   : i < SUMS + 2 ? rows->total[i % 2]
                                                  : rows->row_max[i % 2];
    group_barrier();
    if (warp > 0)
        return;
    clear_sums(sums);
    UNROLL
    for (int h = 0; h < HALVES; h++) {
        rows->total[h] = 0;
        UNROLL
        for (int w = 1; w < COLUMN_WARPS; w++)
            rows->row_max[h] = fmax(rows->row_max[h], found[w][SUMS + 2 + h][lane]);
        UNROLL
        for (int w = 0; w < COLUMN_WARPS; w++) {
            const float rescale =
                power_of_two((found[w][SUMS + 2 + h][lane] - base_of(rows->row_max[h])) * LOG2_E);
            rows->total[h] += rescale * found[w][SUMS + h][lane];
            UNROLL
            for (int i = 0; i < SUMS; i++)
                if (HALF_OF(i) == h)
                    sums[i] += rescale * found[w][i][lane];
        }
    }
}

/* In decoding, brings the first keys and values into the L2 cache while earlier kernels still run.
 * That cache is coherent, so a length that is out of date only wastes the effort. */
FUNCTION void prefetch_columns(const arguments *args, work_tile work)
{
#if HAS_PDL && COLUMN_WARPS > 1
#if HAS_LENGTHS
    work.length =
        MAX(MIN(__ldcg(args->lengths + work.batch * args->lengths_strides[0]), args->keys), 0);
    find_columns(args, &work);
#endif
    for (int i = item_id(); i < MIN(work.steps, 2) * TILE_N; i += GROUP_SIZE) {
        const line_index key = {work.first_column.head,
                                work.first_column.position + TILE_N - 1 - i};
        for (int at = 0; at < MIN(args->sizes[0], args->sizes[1]) && key.position >= 0; at += 64)
            asm volatile("prefetch.global.L2 [%0]; prefetch.global.L2 [%1];" ::"l"(
                             ROW_OF(column_0, &work, key) + at),
                         "l"(ROW_OF(column_1, &work, key) + at));
    }
#endif
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    work_tile work = rows_of_work_tile(args, group_id());
    work.length = args->keys;
    find_columns(args, &work);
    prefetch_columns(args, work);
    wait_for_previous_kernel();
    if (HAS_LENGTHS) {
        work.length = sequence_length(args, work.batch);
        find_columns(args, &work);
    }
    line_index first = work.first_column, ahead = first;
    fetch_rows(args, shared, &work);
    NO_UNROLL
    for (int step = 0; step < STAGES - 1; step++)
        fetch_columns(args, shared, &work, step, &ahead);

    row_pair rows[BLOCKS];
    float sums[1 + ROWS_ARE_KEYS][BLOCKS][SUMS] = {{{0}}};
    flushed_sums flushed[1 + ROWS_ARE_KEYS][BLOCKS];
    UNROLL
    for (int block = 0; block < BLOCKS; block++)
        rows[block] = begin_rows(args, &work, WARP_ROW + block * 16);
    UNROLL
    for (int i = 0; i < (1 + ROWS_ARE_KEYS) * BLOCKS; i++)
        clear_flushed(&flushed[i / BLOCKS][i % BLOCKS]);
    NO_UNROLL
    for (int step = 0; step < work.steps; step++, first = next_columns(&work, first)) {
        if (STAGES == 1) {
            group_barrier();
            fetch_columns(args, shared, &work, step, &ahead);
        }
        wait_for_copies(MAX(STAGES - 2, 0));
        group_barrier();
        if (STAGES > 1)
            fetch_columns(args, shared, &work, step + STAGES - 1, &ahead);
        take_step(args, shared, &shared->stages[step % STAGES], &work, first, rows, sums);
        if (is_time_to_flush(step) || (HAS_LONG_SUMS && step == work.steps - 1)) {
            UNROLL
            for (int i = 0; i < (1 + ROWS_ARE_KEYS) * BLOCKS; i++)
                flush_sums(&flushed[i / BLOCKS][i % BLOCKS], &rows[i % BLOCKS],
                           sums[i / BLOCKS][i % BLOCKS], step == work.steps - 1);
        }
    }
    bool is_finite = true;
#if COLUMN_WARPS > 1
    merge_warps(shared, rows, sums[0][0]);
    if (item_id() < 32)
        is_finite = finish_rows(args, &work, rows, sums[0][0]);
#elif IS_FORWARD
    UNROLL
    for (int block = 0; block < BLOCKS; block++)
        is_finite &= finish_rows(args, &work, &rows[block], sums[0][block]);
#else
    is_finite = finish_rows(args, &work, rows, sums[0][0], sums[ROWS_ARE_KEYS][0]);
#endif
    if (in_any_lane(!is_finite))
        recompute_rows(args, &work, WARP_ROW, 16 * BLOCKS);
}
