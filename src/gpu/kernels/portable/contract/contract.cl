/* A contraction by plain multiply-adds, for any types and strides. While one pair of tiles in local
 * memory is multiplied, the next is on its way through registers. Each work-item owns blocks of
 * 4 x 4 sums, spread over the tile so that its neighbours read neighbouring words. */

#define ITEMS_DOWN (TILE_M / ITEM_M)
#define ITEMS_ACROSS (TILE_N / ITEM_N)
#define A_LOADS (TILE_M * TILE_K / A_WIDTH / GROUP_SIZE)
#define B_LOADS (TILE_N * TILE_K / B_WIDTH / GROUP_SIZE)

typedef LANES(accumulator, 4, accumulator, uint4) quad;

/* The extra quad spreads the stores of a transposed operand over the banks. */
typedef struct {
    quad a[2][TILE_K][TILE_M / 4 + 1], b[2][TILE_K][TILE_N / 4 + 1];
} shared_memory;

/* Where in a tile a load starts: `line` is a row of a or a column of b. */
typedef struct {
    int line, k;
} spot;

FUNCTION spot spot_of_load(int load, int lines, int width, bool is_along_k)
{
    const int loads_abreast = (is_along_k ? TILE_K : lines) / width;
    const int fast = item_id() % loads_abreast * width;
    const int slow = item_id() / loads_abreast + load * (GROUP_SIZE / loads_abreast);
    const spot s = {is_along_k ? slow : fast, is_along_k ? fast : slow};
    return s;
}

#define A_SPOT(load) spot_of_load(load, TILE_M, A_WIDTH, A_ALONG_K)
#define B_SPOT(load) spot_of_load(load, TILE_N, B_WIDTH, B_ALONG_K)

typedef struct {
    a_row rows[A_LOADS];
    index_t columns[B_LOADS];
    a_lanes a[A_LOADS];
    b_lanes b[B_LOADS];
} loader;

FUNCTION void fetch(const arguments *args, loader *l, index_t step)
{
    UNROLL
    for (int i = 0; i < A_LOADS; i++) {
        const sum_term term = locate_term(args, step * TILE_K + A_SPOT(i).k);
        const a_lanes zeros = {{0}};
        l->a[i] = zeros;
        if (is_inside(args, &l->rows[i], &term))
            l->a[i] = *(GLOBAL const a_lanes *)(args->a + (l->rows[i].offset + term.a_offset));
    }
    UNROLL
    for (int i = 0; i < B_LOADS; i++) {
        const sum_term term = locate_term(args, step * TILE_K + B_SPOT(i).k);
        const b_lanes zeros = {{0}};
        l->b[i] = zeros;
        if (term.k_left > 0)
            l->b[i] = load_b(args, l->columns[i], &term);
    }
}

FUNCTION void deposit(const loader *l, LOCAL shared_memory *shared, int half_in_use)
{
    UNROLL
    for (int i = 0; i < A_LOADS * A_WIDTH; i++) {
        const spot s = A_SPOT(i / A_WIDTH);
        const int lane = i % A_WIDTH;
        LOCAL quad *line = shared->a[half_in_use][s.k + (A_ALONG_K ? lane : 0)];
        ((LOCAL accumulator *)line)[s.line + (A_ALONG_K ? 0 : lane)] =
            decode_a(l->a[i / A_WIDTH].lane[lane]);
    }
    UNROLL
    for (int i = 0; i < B_LOADS * B_WIDTH; i++) {
        const spot s = B_SPOT(i / B_WIDTH);
        const int lane = i % B_WIDTH;
        LOCAL quad *line = shared->b[half_in_use][s.k + (B_ALONG_K ? lane : 0)];
        ((LOCAL accumulator *)line)[s.line + (B_ALONG_K ? 0 : lane)] =
            decode_b(l->b[i / B_WIDTH].lane[lane]);
    }
}

/* A work-item's share of one column of a and one row of b. */
typedef struct {
    quad a[ITEM_M / 4], b[ITEM_N / 4];
} fragments;

FUNCTION void read_fragments(LOCAL const shared_memory *shared, int half_in_use, int k, int down,
                             int across, fragments *f)
{
    UNROLL
    for (int i = 0; i < ITEM_M / 4; i++)
        f->a[i] = shared->a[half_in_use][k][down + i * ITEMS_DOWN];
    UNROLL
    for (int j = 0; j < ITEM_N / 4; j++)
        f->b[j] = shared->b[half_in_use][k][across + j * ITEMS_ACROSS];
}

/* In snake order, so that each multiply-add shares an operand with the one before. */
FUNCTION void multiply(const fragments *f, accumulator sums[ITEM_M][ITEM_N])
{
    UNROLL
    for (int i = 0; i < ITEM_M; i++) {
        UNROLL
        for (int along = 0; along < ITEM_N; along++) {
            const int j = i % 2 ? ITEM_N - 1 - along : along;
            sums[i][j] += f->a[i / 4].lane[i % 4] * f->b[j / 4].lane[j % 4];
        }
    }
}

/* AMD's compiler would put the products off until after the next loads, and so keep a whole tile's
 * operands in registers. */
FUNCTION void finish_products(accumulator sums[ITEM_M][ITEM_N])
{
#ifdef __AMDGCN__
    UNROLL
    for (int i = 0; i < ITEM_M * ITEM_N; i++)
        __asm__ volatile("" : "+v"(sums[i / ITEM_N][i % ITEM_N]));
#endif
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    /* Eight neighbours lie across, so that 32 of them read only four quads of a and eight of b. */
    const int down = item_id() / 8 % ITEMS_DOWN;
    const int across = item_id() / (8 * ITEMS_DOWN) * 8 + item_id() % 8;
    const tile t = numbered_tile(args, group_id());
    loader l;
    UNROLL
    for (int i = 0; i < A_LOADS; i++)
        l.rows[i] = locate_row(args, &t, t.row * TILE_M + A_SPOT(i).line, A_ALONG_K ? 1 : A_WIDTH);
    UNROLL
    for (int i = 0; i < B_LOADS; i++)
        l.columns[i] =
            locate_column(args, &t, t.column * TILE_N + B_SPOT(i).line, B_ALONG_K ? 1 : B_WIDTH);

    accumulator sums[ITEM_M][ITEM_N] = {{0}};
    int half_in_use = 0;
    wait_for_previous_kernel();
    fetch(args, &l, t.first_step);
    deposit(&l, shared, half_in_use);
    fetch(args, &l, t.first_step + 1);
    group_barrier();
    fragments f[2];
    read_fragments(shared, half_in_use, 0, down, across, &f[0]);
    for (index_t step = t.first_step; step < t.end_step; step++) {
        UNROLL
        for (int k = 1; k < TILE_K; k++) {
            read_fragments(shared, half_in_use, k, down, across, &f[k % 2]);
            multiply(&f[(k - 1) % 2], sums);
        }
        finish_products(sums);
        /* The last products hide the latency of the next tile's first fragments. The compiler would
         * sink loads that came after the barrier down to their use. */
        half_in_use ^= 1;
        deposit(&l, shared, half_in_use);
        fetch(args, &l, step + 2);
        group_barrier();
        read_fragments(shared, half_in_use, 0, down, across, &f[0]);
        multiply(&f[1], sums);
    }

    UNROLL
    for (int i = 0; i < ITEM_M; i++) {
        const index_t row = t.row * TILE_M + (down + i / 4 * ITEMS_DOWN) * 4 + i % 4;
        if (row < args->m) {
            const place at = row_place(args, &t, row);
            UNROLL
            for (int j = 0; j < ITEM_N / 4; j++)
                finish_sums(args, at, t.column * TILE_N + (across + j * ITEMS_ACROSS) * 4,
                            &sums[i][j * 4]);
        }
    }
}
