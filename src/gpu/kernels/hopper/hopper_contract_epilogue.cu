/* The epilogue. Each warp finishes its rows by itself, so that no barrier is needed. */

FUNCTION unsigned staged_offset(int line, int column)
{
    return swizzled(line * PIECE_LINE_BYTES + column * sizeof(output_type), PIECE_LINE_BYTES);
}

/* One warp's rows of a tile. A thread has two columns in every eight, of two rows in every 16. */
struct warp_tile {
    const arguments *args;
    shared_memory *shared;
    tile t;
    int warp;
    index_t first_row;

    struct piece_operands {
        operands of[2][PIECE_N / 8];
    };

    __device__ index_t row(int piece, int half) const
    {
        return first_row + piece / PIECES_ACROSS * 64 + half * 8 + item_id() % 32 / 4;
    }
    __device__ index_t first_column(int piece) const
    {
        return first_column_of(args, t.column, piece % PIECES_ACROSS);
    }
    __device__ index_t column(int piece, int pair) const
    {
        return first_column(piece) + pair * 8 + item_id() % 4 * 2;
    }
    /* Clamped to the tensor, so that loads need no predicates. */
    __device__ place place_of(int piece, int half, int pair) const
    {
        return moved(args, row_place(args, &t, MIN(row(piece, half), args->m - 1)), LANE_AXIS,
                     WHOLE_COLUMNS ? column(piece, pair)
                                   : MIN(column(piece, pair), (args->lane_extent - 1) & ~1));
    }
    __device__ box_corner corner_of(int piece, const index_t moves[2]) const
    {
        return corner_in_batch(&t, moves, first_column(piece),
                               first_row + piece / PIECES_ACROSS * 64);
    }

#if STAGED_PIECES
    /* With HOLDS_HEADS, the rows of each operand lie together. */
    __device__ char *staging_of(int piece) const
    {
        const int at = HOLDS_HEADS ? piece % PIECES_ACROSS * ROW_BLOCKS + piece / PIECES_ACROSS
                                   : piece % STAGED_PIECES;
        return shared->pieces[at][warp % STAGING_WARPS];
    }
#endif

#if HOLDS_TILES
    enum { ROWS = 16 * ROW_BLOCKS, COLUMNS = TILE_N };

    /* In the product, counted in row-major order. Negative past the last row. */
    __device__ index_t position(int line, int column) const
    {
        const index_t row = first_row + line / 16 * 64 + line % 16;
        return row < args->m ? row * args->lane_extent + first_column(0) + column : -1;
    }
    __device__ const char *held(unsigned line, unsigned column) const
    {
        return staging_of(line / 16 * PIECES_ACROSS + column / PIECE_N) +
               staged_offset(line % 16, column % PIECE_N);
    }
    template <typename lanes>
    __device__ void read(lanes *to, int line, int column, int stride, bool is_vector) const
    {
        if (is_vector)
            *to = *(const lanes *)held(line, column);
        UNROLL
        for (int i = 0; i < LENGTH(to->lane) && !is_vector; i++)
            to->lane[i] = *(const output_type *)held(line, column + i * stride);
    }
#endif

    __device__ __forceinline__ void load(int piece, piece_operands *in) const
    {
        UNROLL
        for (int i = 0; i < PIECE_N / 4; i++)
            load_operands(args, place_of(piece, i % 2, i / 2), ORDINARY, &in->of[i % 2][i / 2]);
    }

    /* For contiguous rows that TMA cannot store. Threads copy COPIED_WIDTH elements at a time. */
    __device__ __forceinline__ void copy_out(int piece, const char *staging) const
    {
        struct alignas(COPIED_WIDTH * sizeof(output_type)) run {
            output_type lane[COPIED_WIDTH];
        };
        const int runs = PIECE_N / COPIED_WIDTH, line_items = MIN(runs, 32);
        const index_t no_moves[2] = {};
        const box_corner corner = corner_of(piece, no_moves);
#pragma unroll 4
        for (int first_line = 0; first_line < 16; first_line += 32 / line_items) {
            const int line = first_line + item_id() % 32 / line_items;
            output_type *to = args->output +
                              row_place(args, &t, corner.x[1] + line).offsets[output_index] +
                              corner.x[0];
            UNROLL
            for (int first = 0; first < runs; first += 32) {
                const int column = (first + item_id() % line_items) * COPIED_WIDTH;
                if (corner.x[0] + column < args->lane_extent && corner.x[1] + line < args->m)
                    *(run *)(to + column) = *(const run *)(staging + staged_offset(line, column));
            }
        }
    }

#if PREFETCHES
    /* TMA loads the operand during the main loop, into the output's staging buffer. */
    __device__ __forceinline__ void prefetch(void) const
    {
        const unsigned barrier = shared_address(&shared->prefetched[warp]);
        if (is_elected()) {
            tma_store_wait<0>();
            mbarrier_expect_tx(barrier, PIECES * sizeof shared->pieces[0][0]);
            UNROLL
            for (int piece = 0; piece < PIECES; piece++)
                tma_load(shared_address(staging_of(piece)), args->prefetched_map, barrier,
                         corner_of(piece, args->prefetched_moves), false, OPERAND_STREAMS);
        }
        __syncwarp();
    }
#endif

#if MEASURES_ROWS
    mutable running_moments rows;

    __device__ __forceinline__ void measure(int piece) const
    {
        UNROLL
        for (int first = 0; first < PIECE_N; first += 16) {
            unsigned pairs[4];
            ldmatrix(pairs, shared_address(staging_of(piece)) +
                                staged_offset(item_id() % 16, first + item_id() % 32 / 16 * 8));
            if (piece % PIECES_ACROSS == 0 && first == 0)
                rows.start(pairs);
            rows.add(pairs, args->lane_extent - first_column(piece) - first);
        }
        UNROLL
        for (int half = 0; half < 2 && piece % PIECES_ACROSS == PIECES_ACROSS - 1; half++)
            rows.store(args, &t, half, row(piece, half));
    }
#endif

    __device__ __forceinline__ void finish(int piece, piece_operands *in,
                                           const block_sums *sums) const
    {
#if STAGED_PIECES
        char *staging = staging_of(piece);
        if (!PREFETCHES && STORES_TILES) {
            tma_store_wait<STAGED_PIECES - 1>();
            __syncwarp();
        }
        char *staged[PIECE_N / 4];
        UNROLL
        for (int i = 0; i < PIECE_N / 4; i++) {
            staged[i] = staging + staged_offset(i % 2 * 8 + item_id() % 32 / 4,
                                                i / 2 * 8 + item_id() % 4 * 2);
#if PREFETCHES
            in->of[i % 2][i / 2].prefetched_operand = *(const prefetched_operand_lanes *)staged[i];
#endif
        }
#endif
        UNROLL
        for (int i = 0; i < PIECE_N / 4; i++) {
            const int half = i % 2, pair = i / 2;
            const accumulator *own =
                &sums[piece / PIECES_ACROSS][piece % PIECES_ACROSS * PIECE_N / 2 + i * 2];
            results out;
            UNROLL
            for (int lane = 0; lane < 2; lane++) {
#if IS_GATED
                /* If they were rounded at once, the assembler would serialise the wgmmas. */
                const accumulator inputs[] = {own[lane] + 0.0f, own[lane + STORED_N / 2] + 0.0f};
#else
                const accumulator *inputs = &own[lane];
#endif
                evaluate(args, &in->of[half][pair], lane, inputs, &out);
            }
#if STAGED_PIECES
            *(decltype(out.output) *)staged[i] = out.output;
#else
            if (row(piece, half) < args->m && column(piece, pair) < args->lane_extent)
                store_results(args, place_of(piece, half, pair), true, &out);
#endif
        }
#if STORES_BY_MAP
        fence_proxy_async();
        __syncwarp();
        if (is_elected())
            tma_store(shared_address(staging), args->output_map,
                      corner_of(piece, args->output_moves));
#elif STAGED_PIECES && STORES_TILES
        __syncwarp();
        copy_out(piece, staging);
#endif
#if MEASURES_ROWS
        measure(piece);
#endif
    }
};
