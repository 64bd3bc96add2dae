/* A 2D convolution with few channels to a group, such as an RGB stem, in 16-bit floats. Gathering
 * each tap from global memory would move tiny pieces many times over. Instead a work-group keeps
 * its weights in shared memory, fetches the patch of the source under one tile after another, and
 * feeds the tensor cores straight from that.
 *
 * The sum runs over quads: four channels of one tap. An instruction takes four quads, one from each
 * of four neighbouring threads. A unit is the columns that a warp computes at a time: those of one
 * group, or of several if a group has fewer than eight. */

#define QUADS_PER_TAP (PADDED_CHANNELS / 4)
#define QUADS (TAPS_H * TAPS_W * QUADS_PER_TAP)
#define STEPS ((QUADS + 3) / 4)
#define PATCH_H ((TILE_H - 1) * STRIDE_H + (TAPS_H - 1) * DILATION_H + 1)
#define PATCH_W ((TILE_W - 1) * STRIDE_W + (TAPS_W - 1) * DILATION_W + 1)
#define UNIT_GROUPS MAX(8 / COLUMNS, 1)
#define UNIT_BLOCKS MAX(COLUMNS / 8, 1)
#define UNITS (GROUPS / UNIT_GROUPS)

typedef union ALIGNED(8) {
    unsigned short lane[4];
    unsigned pair[2];
} quad;

typedef struct ALIGNED(16) {
    quad weights[UNITS][STEPS][UNIT_BLOCKS][32]; /* as the threads of a warp want them */
    quad patch[PATCH_H * PATCH_W * PIXEL_QUADS];
} shared_memory;

typedef struct {
    index_t group, column; /* the first of this work-group, for all its tiles */
    index_t image, y, x;   /* the first output of a tile */
} corner;

/* Columns are shuffled among the blocks, so that each thread ends up with WIDTH neighbours. */
FUNCTION int column_of(int block, int in_block)
{
    return block / 4 * 32 + in_block / 2 * WIDTH + block % 4 * 2 + in_block % 2;
}

/* The channels from `channel` on, with zeros after the last. */
FUNCTION quad read_quad(GLOBAL const unsigned short *from, index_t stride, int channel, bool exists)
{
    quad q;
    UNROLL
    for (int i = 0; i < 4; i++)
        q.lane[i] = exists && channel + i < CHANNELS ? from[(channel + i) * stride] : 0;
    return q;
}

FUNCTION void fetch_weights(const arguments *args, LOCAL shared_memory *shared, corner at)
{
#pragma unroll 4
    for (int i = item_id(); i < UNITS * STEPS * UNIT_BLOCKS * 32; i += GROUP_SIZE) {
        const int lane = i % 32, block = i / 32 % UNIT_BLOCKS;
        const int step = i / (32 * UNIT_BLOCKS) % STEPS, unit = i / (32 * UNIT_BLOCKS * STEPS);
        const int slot = unit * UNIT_BLOCKS * 8 + column_of(block, lane / 4);
        const index_t group = at.group + slot / COLUMNS, column = at.column + slot % COLUMNS;
        const int number = step * 4 + lane % 4, tap = number / QUADS_PER_TAP;
        shared->weights[unit][step][block][lane] =
            read_quad(args->b + (group * args->b_strides[0] + column * args->b_strides[LANE_AXIS] +
                                 tap / TAPS_W * args->b_strides[H_AXIS] +
                                 tap % TAPS_W * args->b_strides[W_AXIS]),
                      args->b_strides[ROW_AXIS], number % QUADS_PER_TAP * 4,
                      number < QUADS && group < args->groups && column < args->lane_extent);
    }
}

/* FETCHED_QUADS is 2 where 16 aligned bytes can be copied, and else 1. */
FUNCTION void fetch_patch(const arguments *args, LOCAL shared_memory *shared, corner at)
{
    const int pieces = GROUPS * QUADS_PER_TAP / FETCHED_QUADS;
#pragma unroll 8
    for (int i = item_id(); i < PATCH_H * PATCH_W * pieces; i += GROUP_SIZE) {
        const int pixel = i / pieces, number = i % pieces * FETCHED_QUADS;
        const index_t y = at.y * STRIDE_H - args->paddings[0] + pixel / PATCH_W;
        const index_t x = at.x * STRIDE_W - args->paddings[1] + pixel % PATCH_W;
        const index_t group = at.group + number / QUADS_PER_TAP;
        const bool exists = (unsigned_index)y < (unsigned_index)args->source_extents[0] &&
                            (unsigned_index)x < (unsigned_index)args->source_extents[1] &&
                            group < args->groups;
        const index_t offset = group * args->a_strides[0] + at.image * args->a_strides[ROW_AXIS] +
                               y * args->a_strides[H_AXIS] + x * args->a_strides[W_AXIS];
        LOCAL quad *to = &shared->patch[pixel * PIXEL_QUADS + number];
        if (FETCHED_QUADS == 2)
            copy_chunk(shared_address(to),
                       args->a + (exists ? offset + number % QUADS_PER_TAP * 4 : 0),
                       exists ? 16 : 0);
        else
            *to = read_quad(args->a + offset, args->a_strides[LANE_AXIS],
                            number % QUADS_PER_TAP * 4, exists);
    }
    if (FETCHED_QUADS == 2) {
        commit_copies();
        wait_for_copies(0);
    }
}

/* Where in the patch a thread finds its pixels, and from each of those its quad of each step. */
typedef struct {
    int pixels[2 * ROW_BLOCKS], quads[STEPS];
} patch_offsets;

FUNCTION int own_pixel(int i)
{
    return (item_id() / 32 * ROW_BLOCKS * 2 + i) * 8 + item_id() % 32 / 4;
}

FUNCTION void find_offsets(patch_offsets *offsets)
{
    UNROLL
    for (int i = 0; i < 2 * ROW_BLOCKS; i++) {
        const int pixel = own_pixel(i) % (TILE_H * TILE_W);
        offsets->pixels[i] =
            (pixel / TILE_W * STRIDE_H * PATCH_W + pixel % TILE_W * STRIDE_W) * PIXEL_QUADS;
    }
    UNROLL
    for (int step = 0; step < STEPS; step++) {
        const int number = (step * 4 + item_id() % 4) % QUADS, tap = number / QUADS_PER_TAP;
        offsets->quads[step] =
            (tap / TAPS_W * DILATION_H * PATCH_W + tap % TAPS_W * DILATION_W) * PIXEL_QUADS +
            number % QUADS_PER_TAP;
    }
}

/* Each group of a unit has sums of its own, of which only its own columns mean anything. Zeros in
 * the weights would do instead, but would let one group's infinity turn another's sums into NaN. */
FUNCTION void multiply_unit(LOCAL const shared_memory *shared, const patch_offsets *offsets,
                            int unit, float sums[UNIT_GROUPS][ROW_BLOCKS][UNIT_BLOCKS][4])
{
    UNROLL
    for (int step = 0; step < STEPS; step++) {
        const bool is_past_end = step * 4 + 3 >= QUADS && step * 4 + item_id() % 4 >= QUADS;
        quad b[UNIT_BLOCKS];
        UNROLL
        for (int j = 0; j < UNIT_BLOCKS; j++)
            b[j] = shared->weights[unit][step][j][item_id() % 32];
        UNROLL
        for (int n = 0; n < UNIT_GROUPS * ROW_BLOCKS; n++) {
            const int group = n / ROW_BLOCKS, i = n % ROW_BLOCKS;
            LOCAL const quad *first =
                shared->patch + offsets->quads[step] + (unit * UNIT_GROUPS + group) * QUADS_PER_TAP;
            const quad upper = first[offsets->pixels[2 * i]],
                       lower = first[offsets->pixels[2 * i + 1]];
            const unsigned a[4] = {is_past_end ? 0 : upper.pair[0], is_past_end ? 0 : lower.pair[0],
                                   is_past_end ? 0 : upper.pair[1],
                                   is_past_end ? 0 : lower.pair[1]};
            UNROLL
            for (int j = 0; j < UNIT_BLOCKS; j++)
                multiply_16x8(sums[group][i][j], a, b[j].pair);
        }
    }
}

FUNCTION void finish_unit(const arguments *args, corner at, int unit,
                          float sums[UNIT_GROUPS][ROW_BLOCKS][UNIT_BLOCKS][4])
{
    const int slot = item_id() % 4 * WIDTH, own_group = slot / COLUMNS;
    const index_t group = at.group + unit * UNIT_GROUPS + own_group;
    const place image = moved(args, moved(args, origin(), 0, group), ROW_AXIS, at.image);
    UNROLL
    for (int i = 0; i < 2 * ROW_BLOCKS; i++) {
        const index_t y = at.y + own_pixel(i) / TILE_W, x = at.x + own_pixel(i) % TILE_W;
        if (own_pixel(i) >= TILE_H * TILE_W || y >= args->extents[H_AXIS].value ||
            x >= args->extents[W_AXIS].value || group >= args->groups)
            continue;
        UNROLL
        for (int j = 0; j < UNIT_BLOCKS; j += 4) {
            float neighbours[WIDTH];
            UNROLL
            for (int n = 0; n < UNIT_GROUPS * WIDTH; n++)
                if (n < WIDTH || n / WIDTH == own_group)
                    neighbours[n % WIDTH] =
                        sums[n / WIDTH][i / 2][j + n % WIDTH / 2][i % 2 * 2 + n % 2];
            finish_sums(args, moved(args, moved(args, image, H_AXIS, y), W_AXIS, x),
                        at.column + j * 8 + slot % COLUMNS, neighbours);
        }
    }
}

FUNCTION corner corner_of_tile(const arguments *args, corner at, index_t tile)
{
    at.image = in_order(args, tile, args->tiles);
    at.x = take_digit(&at.image, args->tiles_across) * TILE_W;
    at.y = take_digit(&at.image, args->tiles_down) * TILE_H;
    return at;
}

/* A stem's patch passes through registers, so its loads should not wait for the memory. */
FUNCTION void prefetch_patch(const arguments *args, corner at)
{
    enum {
        LINE_PIXELS = 128 / 2 / CHANNELS,
        LINES = (PATCH_W + LINE_PIXELS - 2) / LINE_PIXELS + 1
    };
    const index_t y = at.y * STRIDE_H - args->paddings[0] + item_id() / LINES;
    const index_t x = at.x * STRIDE_W - args->paddings[1] + item_id() % LINES * LINE_PIXELS;
    if (item_id() < PATCH_H * LINES && (unsigned_index)y < (unsigned_index)args->source_extents[0])
        asm volatile("prefetch.global.L2 [%0];" ::"l"(
            args->a + (at.image * args->a_strides[ROW_AXIS] + y * args->a_strides[H_AXIS] +
                       MAX(MIN(x, args->source_extents[1] - 1), 0) * args->a_strides[W_AXIS])));
}

FUNCTION void run(const arguments *args, LOCAL shared_memory *shared)
{
    corner at;
    index_t first_tile = group_id();
    at.column = take_digit(&first_tile, args->column_tiles) * COLUMNS;
    at.group = take_digit(&first_tile, args->group_tiles) * GROUPS;
    patch_offsets offsets;
    find_offsets(&offsets);
    wait_for_previous_kernel();
    fetch_weights(args, shared, at);
    for (index_t tile = first_tile; tile < args->tiles; tile += args->tiles_at_once) {
        at = corner_of_tile(args, at, tile);
        fetch_patch(args, shared, at);
        if (FETCHED_QUADS == 1 && GROUPS == 1 && tile + args->tiles_at_once < args->tiles)
            prefetch_patch(args, corner_of_tile(args, at, tile + args->tiles_at_once));
        group_barrier();
        NO_UNROLL
        for (int unit = 0; unit < UNITS; unit++) {
            float sums[UNIT_GROUPS][ROW_BLOCKS][UNIT_BLOCKS][4] = {{{{0}}}};
            multiply_unit(shared, &offsets, unit, sums);
            finish_unit(args, at, unit, sums);
        }
        group_barrier();
    }
}
