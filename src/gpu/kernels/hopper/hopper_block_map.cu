/* A block map on each tile of a product. The prologue is that product, or another such map. Each
 * warp reads its own rows from the staging buffer, and has the other loads of AT_ONCE packs of
 * lanes in flight. */

using prologue::shared_memory;

/* False if the map has nothing to do with the block at this position of the product. The place may
 * be loaded even then, so that the packs need no branches, and their instructions interleave. */
FUNCTION bool find_pack(const arguments *args, index_t position, int pack, place *at)
{
    index_t rest = position - args->first_block;
    bool is_inside = rest >= 0;
    *at = origin();
    UNROLL
    for (int axis = 0; axis < OUTER_RANK; axis++) {
        const index_t index = quotient(rest, args->spacings[axis]);
        rest -= index * args->spacings[axis].value;
        is_inside &= index < args->extents[axis].value;
        *at = moved(args, *at, axis, is_inside ? index : 0);
    }
    int first = pack * WIDTH;
    UNROLL
    for (int axis = RANK - 1; axis >= OUTER_RANK; axis--) {
        *at = moved(args, *at, axis, (unsigned)first % args->inner_extents[axis - OUTER_RANK]);
        first /= args->inner_extents[axis - OUTER_RANK];
    }
    return is_inside && rest == 0;
}

template <typename warp_tile> FUNCTION void map_blocks(const arguments *args, const warp_tile &own)
{
    enum { AT_ONCE = 4, ROWS = warp_tile::ROWS, BLOCKS = warp_tile::COLUMNS / BLOCK_WIDTH };
    const index_t left = own.first_column(0);
    const int first_block = MAX(args->first_column - left, 0) / BLOCK_WIDTH;
    const int end = MIN((args->end_column - left) / BLOCK_WIDTH, BLOCKS) * ROWS * BLOCK_PACKS;
    __syncwarp();
    NO_UNROLL
    for (int first = first_block * ROWS * BLOCK_PACKS; first < end; first += 32 * AT_ONCE) {
        place at[AT_ONCE];
        operands in[AT_ONCE];
        bool is_inside[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const int wanted = first + 32 * i + item_id() % 32;
            const unsigned number = MIN(wanted, end - 1);
            const int line = number / BLOCK_PACKS % ROWS;
            const int column = number / BLOCK_PACKS / ROWS * BLOCK_WIDTH;
            is_inside[i] =
                find_pack(args, own.position(line, column), number % BLOCK_PACKS, &at[i]) &
                (wanted < end);
            load_operands(args, at[i], ORDINARY, &in[i]);
#define READ(v, is_vector)                                                             \
    own.read(&in[i].view##v, line, column + args->block_offsets[v] + at[i].offsets[v], \
             args->strides[v][LANE_AXIS], is_vector)
            READ_BLOCK
#undef READ
        }
        results out[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE * WIDTH; i++)
            evaluate(args, &in[i / WIDTH], i % WIDTH, 0, &out[i / WIDTH]);
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (is_inside[i])
                store_results(args, at[i], true, &out[i]);
    }
    __syncwarp();
}

template <typename action>
FUNCTION void multiply_all(const arguments *args, shared_memory *shared, action after_tile)
{
    prologue::multiply_all(&args->first, shared, [&](const auto &own) {
        map_blocks(args, own);
        after_tile(own);
    });
}

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    multiply_all(args, shared, [](const auto &) {});
}
