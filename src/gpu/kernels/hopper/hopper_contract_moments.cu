/* The mean and the squared deviations of each of a warp's 16 rows of a tile. The results, as they
 * are stored, are an operand of mma.sync, which gives their sums as a product with ones, and their
 * squares on the diagonal of one with themselves. The row's first result is subtracted, so that a
 * large mean does not cancel, and the differences are halved, so that f16 holds them. */
struct running_moments {
    enum : unsigned { HALVES = 0x38003800, MINUS_HALVES = 0xb800b800, ONES = 0x3c003c00 };
    unsigned offsets[2]; /* twice in each: minus half of the row's first result */
    float sums[4], squares[2][4];

    __device__ static void multiply(float to[4], const unsigned a[4], unsigned low, unsigned high)
    {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                     "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(low), "r"(high));
    }
    __device__ void start(const unsigned pairs[2])
    {
        *this = {};
        UNROLL
        for (int half = 0; half < 2; half++)
            asm("mul.rn.f16x2 %0, %1, %2;"
                : "=r"(offsets[half])
                : "r"(__byte_perm(__shfl_sync(~0U, pairs[half], 0, 4), 0, 0x1010)),
                  "r"(MINUS_HALVES));
    }
    /* Of 16 columns, or as many of them as are left. */
    __device__ void add(const unsigned pairs[4], index_t left)
    {
        unsigned a[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            asm("fma.rn.f16x2 %0, %1, %2, %3;"
                : "=r"(a[i])
                : "r"(pairs[i]), "r"(HALVES), "r"(offsets[i % 2]));
            a[i] = WHOLE_COLUMNS || i / 2 * 8 < left ? a[i] : 0;
        }
        multiply(sums, a, ONES, ONES);
        multiply(squares[0], a, a[0], a[2]);
        multiply(squares[1], a, a[1], a[3]);
    }
    __device__ void store(const arguments *args, const tile *t, int half, index_t row) const
    {
        const int line = item_id() % 32 / 4;
        const index_t count = MIN(args->lane_extent - t->column * TILE_N, TILE_N);
        const float sum = sums[2 * half], excess = __fdividef(sum, count);
        const float own = line % 2 ? squares[half][2 * half + 1] : squares[half][2 * half];
        if (item_id() % 4 != line / 2 || row >= args->m || count <= 0)
            return;
        float *to = args->moments + 2 * t->column * args->m + row;
        to[0] = 2 * (excess - decode_f16((unsigned short)offsets[half]));
        to[args->m] = 4 * (own - sum * excess);
    }
};
