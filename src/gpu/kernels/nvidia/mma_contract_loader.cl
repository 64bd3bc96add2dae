/* Brings the tiles of mma_contract.cl into shared memory, in chunks of 16 bytes. A stage has a line
 * for each row of a, and then for each column of b. Lines past the edge are left as they are, since
 * their sums are never stored. */

#define CHUNKS (ROW_BYTES / 16)
#define CHUNK_ELEMENTS (16 / (int)sizeof(a_type))
#define LINES_PER_PASS (GROUP_SIZE / CHUNKS)
#define A_LOADS (TILE_M / LINES_PER_PASS)
#define B_LOADS (TILE_N / LINES_PER_PASS)
#define LOADS (A_LOADS + B_LOADS)
#define STAGE_BYTES ((TILE_M + TILE_N) * ROW_BYTES)
#define OWN_LINE (item_id() / CHUNKS)
#define OWN_CHUNK (item_id() % CHUNKS)
/* The loads from this one on pass through registers. */
#define FIRST_HELD (!COPIES_ASYNCHRONOUSLY ? 0 : IS_QUANTIZED ? A_LOADS : LOADS)

/* A swizzle, so that eight lines of one chunk cover all the banks. */
FUNCTION unsigned chunk_offset(int line, int chunk)
{
    return line * ROW_BYTES + (chunk ^ (CHUNKS < 8 ? line * CHUNKS / 8 % CHUNKS : line % 8)) * 16;
}

/* A transposed tile of b, which is of f64, has a line for each of its 16 terms. */
FUNCTION unsigned transposed_offset(int k, int column)
{
    return TILE_M * ROW_BYTES + k * TILE_N * 8 + (column ^ (k % 2 + k / 8 * 2) * 4) * 8;
}

/* The instruction gives a thread two columns in eight. With the columns shuffled like this on the
 * way in, WIDTH / 2 instructions give it WIDTH neighbours. It only permutes a number's bits. */
FUNCTION int column_in_line(int line)
{
    const int block = 4 * WIDTH;
    return line / block * block + line % 8 / 2 * WIDTH + line % block / 8 * 2 + line % 2;
}

typedef struct {
    a_row rows[A_LOADS];
    index_t columns[B_LOADS];
    int rows_left, columns_left; /* from this thread's first */
    index_t step, end_step;
} loader;

/* One step's share of a thread, on its way. */
typedef struct {
    sum_term term;
    int rows_left, columns_left; /* none past the last step */
    unsigned to;
    uint4 held[LOADS];
#if IS_QUANTIZED
    packed_chunk packed[B_LOADS];
#endif
} transfer;

FUNCTION void aim_loader(const arguments *args, const tile *t, loader *l)
{
    const index_t row = t->row * TILE_M + OWN_LINE;
    const index_t column = t->column * TILE_N + (B_IS_TRANSPOSED ? item_id() % (TILE_N / 2) * 2
                                                                 : column_in_line(OWN_LINE));
    UNROLL
    for (int i = 0; i < A_LOADS; i++)
        l->rows[i] = locate_row(args, t, row + i * LINES_PER_PASS, 1);
    UNROLL
    for (int i = 0; i < B_LOADS; i++)
        l->columns[i] = locate_column(
            args, t, column + (B_IS_TRANSPOSED ? 0 : column_in_line(i * LINES_PER_PASS)), 1);
    l->rows_left = (int)MIN(args->m - row, TILE_M);
    l->columns_left = (int)MIN(args->lane_extent - column, TILE_N);
    l->step = t->first_step;
    l->end_step = t->end_step;
}

FUNCTION void begin_transfer(const arguments *args, loader *l, unsigned stage, transfer *out)
{
    out->term = locate_term(args, l->step * TILE_K + OWN_CHUNK * CHUNK_ELEMENTS);
    out->rows_left = l->step < l->end_step ? l->rows_left : 0;
    out->columns_left = l->step < l->end_step ? l->columns_left : 0;
    out->to = stage;
    l->step++;
}

FUNCTION unsigned place_of_load(const transfer *t, int i)
{
    return t->to + chunk_offset(OWN_LINE, OWN_CHUNK) + i * LINES_PER_PASS * ROW_BYTES;
}

FUNCTION int chunk_bytes(index_t count)
{
    return (int)MAX(MIN(count, CHUNK_ELEMENTS), 0) * (int)sizeof(a_type);
}

#define COPY_IF(is_wanted, form, size, to, from, last_operand)                             \
    asm volatile(                                                                          \
        "{ .reg .pred p, q; setp.ne.b32 p, %0, 0; setp.eq.b32 q, %3, 0; @p cp.async." form \
        " [%1], [%2], " size "; }" ::"r"((int)(is_wanted)),                                \
        "r"(to), "l"(from), "r"((int)(last_operand))                                       \
        : "memory")

/* Copies up to a chunk's worth of `count` elements, and fills it up with zeros. A predicate in
 * place of the count makes it one instruction. */
FUNCTION void copy_elements(bool is_wanted, unsigned to, GLOBAL const char *from, index_t count,
                            bool is_aligned, bool is_whole)
{
    const int bytes = chunk_bytes(count);
    if (is_aligned && is_whole)
        COPY_IF(is_wanted, "cg.shared.global.L2::128B", "16, q", to, from, count > 0);
    else if (is_aligned)
        COPY_IF(is_wanted, "cg.shared.global.L2::128B", "16, %3", to, from, bytes);
    UNROLL
    for (int at = 0; at < 16 && !is_aligned; at += 4)
        COPY_IF(is_wanted, "ca.shared.global", "4, %3", to + at, from + at,
                MAX(MIN(bytes - at, 4), 0));
}

FUNCTION void fetch_line(transfer *t, int i, bool is_wanted, GLOBAL const void *from, index_t count)
{
#if COPIES_ASYNCHRONOUSLY
    copy_elements(is_wanted, place_of_load(t, i), (GLOBAL const char *)from, count,
                  i < A_LOADS ? A_IS_ALIGNED : B_IS_ALIGNED, WHOLE_CHUNKS);
#else
    t->held[i] = read_chunk(from, !is_wanted     ? 0
                                  : WHOLE_CHUNKS ? 16 * (count > 0)
                                                 : chunk_bytes(count));
#endif
}

FUNCTION void fetch_column(const arguments *args, const loader *l, transfer *t, int i)
{
#if IS_QUANTIZED
    t->packed[i] = load_packed_chunk(args, l->columns[i], &t->term);
#elif B_IS_TRANSPOSED
    const int in_tile = (item_id() + i * GROUP_SIZE) / (TILE_N / 2);
    const index_t k = (l->step - 1) * TILE_K + in_tile;
    copy_elements(t->columns_left > 0,
                  t->to + transposed_offset(in_tile, item_id() % (TILE_N / 2) * 2),
                  (GLOBAL const char *)(args->b + (l->columns[0] + k * args->b_strides[ROW_AXIS])),
                  k < args->tap_k ? t->columns_left : 0, true, false);
#else
    fetch_line(t, A_LOADS + i, column_in_line(i * LINES_PER_PASS) < t->columns_left,
               args->b + (l->columns[i] + t->term.b_offset), t->term.k_left);
#endif
}

/* Starts one of `parts` shares of the loads. Those through registers are all in the first. The last
 * always ends a group of copies, even an empty one, so that groups count steps. */
FUNCTION void fetch_part(const arguments *args, const loader *l, transfer *t, int part, int parts)
{
    UNROLL
    for (int i = 0; i < LOADS; i++) {
        if (part != (i >= FIRST_HELD ? 0 : i * parts / LOADS))
            continue;
        if (i >= A_LOADS)
            fetch_column(args, l, t, i - A_LOADS);
        else
            fetch_line(t, i, i * LINES_PER_PASS < t->rows_left,
                       args->a + (l->rows[i].offset + t->term.a_offset),
                       is_inside(args, &l->rows[i], &t->term) ? t->term.k_left : 0);
    }
    if (part == parts - 1)
        commit_copies();
}

FUNCTION void end_transfer(transfer *t)
{
    UNROLL
    for (int i = FIRST_HELD; i < LOADS; i++) {
#if IS_QUANTIZED
        if (i >= A_LOADS)
            t->held[i] = unpack_chunk(&t->packed[i - A_LOADS], t->term.k_left > 0);
#endif
        write_chunk(place_of_load(t, i), t->held[i]);
    }
}
