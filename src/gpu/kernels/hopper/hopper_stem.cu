/* A stem: a convolution of up to four channels with strides of 2, and the max pooling after
 * it. A group is one warpgroup. It walks down a strip of an image, a row of results at a time.
 *
 * The 64 columns of weights are wgmma's operand A, and stay in registers. In shared memory a pixel
 * is four elements of 16 bits, so that each result's window starts 16 bytes after the last one's.
 * A line of the source is therefore operand B as it lies, with no im2col. Bytes become f16, whose
 * sums are exact. A thread gets two columns of neighbouring pixels, and pools them in registers. */

#define CHUNKS ((TAPS_W + 1) / 2) /* of two taps, along K */
#define LINE_STEPS ((CHUNKS + 1) / 2)
#define STRIDE 2
#define PIXELS (TILE_W / 4) /* of a thread */

/* The weights past the last tap are zeros, but so must the source be, which may be infinite. */
struct shared_memory {
    uint4 pairs[LINES][GROUP_SIZE], first_pixels[LINES][GROUP_SIZE], zeros[GROUP_SIZE];
};

/* Two elements of 16 bits. A byte at the end of the mantissa of 1024 adds itself to that. */
template <typename element> FUNCTION unsigned pack(element low, element high)
{
    if (sizeof(element) == 2)
        return low | (unsigned)high << 16;
    const unsigned offset = (element)-1 < 0 ? 0x64806480 : 0x64006400;
    unsigned pair = ((unsigned char)low | (unsigned char)high << 16) ^ offset;
    asm("sub.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(offset));
    return pair;
}

FUNCTION void load_weights(const arguments *args, index_t column, unsigned *weights)
{
    UNROLL
    for (int i = 0; i < TAPS_H * LINE_STEPS * 4; i++) {
        const int tap = i / 2 % (2 * LINE_STEPS) * 2 + item_id() % 4 / 2;
        const b_type *from = args->b +
                             MIN(column + i % 2, args->lane_extent - 1) * args->b_strides[3] +
                             i / (4 * LINE_STEPS) * args->b_strides[1] + tap * args->b_strides[2];
        const int channel = item_id() % 2 * 2;
        weights[i] = pack<b_type>(
            tap < TAPS_W && channel < CHANNELS ? from[channel * args->b_strides[0]] : 0,
            tap < TAPS_W && channel + 1 < CHANNELS ? from[(channel + 1) * args->b_strides[0]] : 0);
    }
}

/* A thread's two pixels of a line, on their way to shared memory. */
struct pixel_pair {
    a_type elements[2][4];

    __device__ __forceinline__ void load(const arguments *args, index_t image, index_t y, index_t x)
    {
        const a_type *from = args->a + (image * args->a_strides[0] + y * args->a_strides[1] +
                                        x * args->a_strides[2]);
        UNROLL
        for (int i = 0; i < 8; i++) {
            const bool exists =
                i % 4 < CHANNELS && (unsigned_index)y < (unsigned_index)args->source_extents[0] &&
                (unsigned_index)(x + i / 4) < (unsigned_index)args->source_extents[1];
            elements[i / 4][i % 4] =
                exists ? from[i / 4 * args->a_strides[2] + i % 4 * args->a_strides[3]] : 0;
        }
    }
    __device__ __forceinline__ void store(shared_memory *shared, unsigned line) const
    {
        unsigned words[4];
        UNROLL
        for (int i = 0; i < 4; i++)
            words[i] = pack(elements[i / 2][i % 2 * 2], elements[i / 2][i % 2 * 2 + 1]);
        shared->pairs[line % LINES][item_id()] = {words[0], words[1], words[2], words[3]};
        if (TAPS_W % 2)
            shared->first_pixels[line % LINES][item_id()] = {words[0], words[1], 0, 0};
    }
};

FUNCTION unsigned address_of_chunk(shared_memory *shared, unsigned line, int chunk)
{
    return shared_address(chunk < TAPS_W / 2 ? &shared->pairs[line % LINES][chunk]
                          : chunk < CHUNKS   ? &shared->first_pixels[line % LINES][chunk]
                                             : shared->zeros);
}

FUNCTION void multiply_row(shared_memory *shared, unsigned first_line, const unsigned *weights,
                           float *sums)
{
    wgmma_fence();
    UNROLL
    for (int step = 0; step < TAPS_H * LINE_STEPS; step++) {
        const unsigned line = first_line + step / LINE_STEPS, chunk = step % LINE_STEPS * 2;
        const unsigned first = address_of_chunk(shared, line, chunk);
        const unsigned apart = address_of_chunk(shared, line, chunk + 1) - first;
        wgmma(sums, weights + 4 * step, (first & 0x3ffff) >> 4 | apart << 12 | 8ULL << 32,
              step > 0);
    }
    wgmma_commit();
}

/* The two columns of a pixel, as halves of a word. */
FUNCTION unsigned finish_pixel(const arguments *args, const operands *in, const float *sums, int i)
{
    results out;
    evaluate(args, in, 0, &sums[i / 2 * 4 + i % 2], &out);
    evaluate(args, in, 1, &sums[i / 2 * 4 + i % 2 + 2], &out);
    return (unsigned short)out.result.lane[0] | (unsigned)(unsigned short)out.result.lane[1] << 16;
}

FUNCTION unsigned larger(unsigned x, unsigned y)
{
    asm(MAXIMUM " %0, %0, %1;" : "+r"(x) : "r"(y));
    return x;
}

FUNCTION void store_pixel(const arguments *args, output_type *row, index_t x, unsigned word)
{
    if (x >= args->output_extents[1])
        return;
    if (sizeof(output_type) == 1)
        *(unsigned short *)(row + x * args->output_strides[2]) = __byte_perm(word, 0, 0x20);
    else
        *(unsigned *)(row + x * args->output_strides[2]) = word;
}

/* `first` is the pixel of the convolution at which the tile starts, and `x` that of the output. */
FUNCTION void store_row(const arguments *args, output_type *row, index_t first, index_t x,
                        bool has_columns, unsigned *words)
{
    const int own = item_id() % 4;
    UNROLL
    for (int i = 0; i < PIXELS; i++) {
        const index_t pixel = i / 2 * 8 + 2 * own + i % 2;
        if (!POOL_TAPS_W && has_columns)
            store_pixel(args, row, x + pixel, words[i]);
        if ((unsigned_index)(first + pixel) >= (unsigned_index)args->extents[2].value)
            words[i] = LOWEST;
    }
    UNROLL
    for (int i = 0; i < PIXELS && POOL_TAPS_W; i += 2) {
        unsigned largest = larger(words[i], words[i + 1]);
        if (POOL_TAPS_W == 3)
            largest =
                larger(largest, __shfl_sync(~0U, own ? words[i] : words[MIN(i + 2, PIXELS - 1)],
                                            own + 1, 4));
        if (has_columns && 2 * i + own < TILE_OUTPUTS)
            store_pixel(args, row, x + 2 * i + own, largest);
    }
}

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the planner's sum is too small");
    enum { POOL_STRIDE = POOL_TAPS_W ? 2 : 1 };
    index_t image = group_in_order(args);
    const index_t column = take_digit(&image, args->column_tiles) * 64 + item_id() / 4 * 2;
    const index_t output_x = take_digit(&image, args->tiles_across) * TILE_OUTPUTS;
    const index_t output_y = take_digit(&image, args->strips) * args->strip_rows;
    const int rows = (MIN(args->strip_rows, args->output_extents[0] - output_y) - 1) * POOL_STRIDE +
                     MAX(POOL_TAPS_H, 1);
    const index_t y = output_y * POOL_STRIDE - args->pool_paddings[0];
    const index_t x = output_x * POOL_STRIDE - args->pool_paddings[1];
    const index_t source_y = y * STRIDE - args->paddings[0];
    const index_t source_x = STRIDE * (x + item_id()) - args->paddings[1];
    output_type *to = args->output + (image * args->output_strides[0] +
                                      output_y * args->output_strides[1] + column);

    unsigned weights[TAPS_H * LINE_STEPS * 4], largest[PIXELS] = {};
    if (!B_IS_CONSTANT)
        wait_for_previous_kernel();
    load_weights(args, column, weights);
    shared->zeros[item_id()] = {};
    if (B_IS_CONSTANT)
        wait_for_previous_kernel();
    operands in;
    load_operands(args, moved(args, origin(), LANE_AXIS, MIN(column, args->lane_extent - 2)),
                  ALL_OPERANDS, &in);
    pixel_pair fetched[TAPS_H];
    UNROLL
    for (int i = 0; i < TAPS_H; i++)
        fetched[i].load(args, image, source_y + i, source_x);
    UNROLL
    for (int i = 0; i < TAPS_H; i++)
        fetched[i].store(shared, i);

    NO_UNROLL
    for (int row = 0; row < rows; row++) {
        fence_proxy_async();
        group_barrier();
        float sums[TILE_W / 2];
        multiply_row(shared, row * STRIDE, weights, sums);
        const int next_line = row * STRIDE + TAPS_H;
        UNROLL
        for (int i = 0; i < STRIDE; i++)
            fetched[i].load(args, image, source_y + next_line + i, source_x);
        wgmma_wait<0>();
        UNROLL
        for (int i = 0; i < TILE_W / 2; i++)
            pin(sums[i]);

        /* A window of three rows shares its last with the next one. */
        const bool exists = (unsigned_index)(y + row) < (unsigned_index)args->extents[1].value;
        unsigned words[PIXELS];
        UNROLL
        for (int i = 0; i < PIXELS; i++) {
            words[i] = exists ? finish_pixel(args, &in, sums, i) : LOWEST;
            largest[i] = POOL_TAPS_W ? larger(largest[i], words[i]) : words[i];
        }
        if (!POOL_TAPS_W || (row > 0 && row % 2 != POOL_TAPS_H % 2)) {
            store_row(args, to, x, output_x, column < args->lane_extent, largest);
            to += args->output_strides[1];
        }
        UNROLL
        for (int i = 0; i < PIXELS; i++)
            largest[i] = row % 2 ? largest[i] : words[i];
        UNROLL
        for (int i = 0; i < STRIDE; i++)
            fetched[i].store(shared, next_line + i);
    }
}
