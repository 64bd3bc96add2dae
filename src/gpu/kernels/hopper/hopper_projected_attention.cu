/* Attention on each tile of a product, which is this kernel's prologue. That leaves the queries,
 * keys and values of one head and sequence in shared memory. */

using prologue::fence_proxy_async;
using prologue::matrix_descriptor;
using prologue::pin;
using prologue::shared_memory;
using prologue::swizzled;
using prologue::wgmma_commit;
using prologue::wgmma_fence;
using prologue::wgmma_wait;

#define HEAD_BYTES (2 * HEAD)

enum { QUERIES, KEYS, VALUES };

struct head_tile {
    const arguments *args;
    const shared_memory *shared;
    work_tile work;
    int consumer;

    __device__ const char *lines(int operand) const
    {
        return shared->pieces[0][0] + operand * TILE_M * HEAD_BYTES;
    }
    __device__ uint64 describe(int operand, int first_line) const
    {
        return matrix_descriptor(shared_address(lines(operand)) + first_line * HEAD_BYTES,
                                 HEAD_BYTES, 16);
    }
    /* The consumer's warps. Barriers 1 and 2 order the main loops. */
    __device__ void synchronize(void) const
    {
        PTX("bar.sync %0, %1;" ::"r"(3 + consumer), "n"(WARPS * 32));
    }

    /* Rows are recomputed from global memory. Warps that do so all write the same there. */
    __device__ __forceinline__ void copy_out(int operand, element *to, index_t stride) const
    {
        NO_UNROLL
        for (int at = item_id() % 32 * 16; at < args->keys * HEAD_BYTES; at += 32 * 16)
            *(uint4 *)(to + at / HEAD_BYTES * stride + at % HEAD_BYTES / 2) =
                *(const uint4 *)(lines(operand) + swizzled(at, HEAD_BYTES));
    }
    __device__ __forceinline__ void recompute(int first_row) const
    {
        const line_index first = work.first_column;
        copy_out(QUERIES, ROW_OF(row_0, &work, first), args->row_0_strides[2]);
        copy_out(KEYS, ROW_OF(column_0, &work, first), args->column_0_strides[2]);
        copy_out(VALUES, ROW_OF(column_1, &work, first), args->column_1_strides[2]);
        recompute_rows(args, &work, first_row, 16);
    }

    /* The warp has 16 rows. */
    __device__ __forceinline__ void attend(int first_row) const
    {
        row_pair rows = begin_rows(args, &work, first_row);
        float scores[SCORES] = {}, sums[SUMS] = {}, rescale[2];
        unsigned p[SCORES / 2];
        pin(scores);
        wgmma_fence();
        UNROLL
        for (int k = 0; k < HEAD / 16; k++)
            wgmma(scores, describe(QUERIES, first_row / 64 * 64) + 2 * k, describe(KEYS, 0) + 2 * k,
                  k > 0);
        wgmma_commit();
        wgmma_wait<0>();
        pin(scores);
        mask_scores(args, &work, &rows, work.first_column, scores);
        online_softmax(args, &rows, scores, rescale);
        pack_scores(scores, p);
        pin(sums);
        wgmma_fence();
        UNROLL
        for (int k = 0; k < TILE_N / 16; k++)
            wgmma(sums, p + 4 * k, describe(VALUES, 16 * k));
        wgmma_commit();
        wgmma_wait<0>();
        pin(sums);
        if (in_any_lane(!finish_rows(args, &work, &rows, sums)))
            recompute(first_row);
    }
};

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    prologue::multiply_all(&args->first, shared, [&](const prologue::warp_tile &held) {
        const prologue::tile &t = held.t;
        const int warp = held.warp;
        if (t.row * args->keys >= args->first.m)
            return;
        work_tile work = {t.row, (int)t.column};
        work.first_column = {work.head, 0};
        work.length = sequence_length(args, t.row);
        const head_tile own = {args, shared, work, warp / WARPS};
        fence_proxy_async();
        own.synchronize();
        NO_UNROLL
        for (int first = 0; first < TILE_M; first += 16 * WARPS)
            own.attend(first + warp % WARPS * 16);
        own.synchronize();
    });
}
