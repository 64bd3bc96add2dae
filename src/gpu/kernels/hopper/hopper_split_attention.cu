/* The consumer of forward attention in f32. Q, K and V come in parts (split_f32.cu), and P is split
 * in registers. The products take most of the time, so the warpgroups overlap without turns. */

FUNCTION void multiply_qk_parts(const consumer &c, float *scores)
{
    const uint64 a = matrix_descriptor(
        shared_address(c.shared->rows[c.round % ROW_STAGES][0]) + c.warp / 4 * 64 * 128, 128, 16);
    const uint64 b = matrix_descriptor(shared_address(c.shared->columns[0][c.ring.stage]), 128, 16);
    wgmma_fence();
    UNROLL
    for (int i = 0; i < PART_PRODUCTS; i++) {
        UNROLL
        for (int k = 0; k < HEAD_K / 16; k++)
            wgmma(scores,
                  advanced(a, (part_of_a(i) * HEAD / 64 + k / 4) * TILE_M * 128 + k % 4 * 32),
                  advanced(b, (part_of_b(i) * HEAD / 64 + k / 4) * TILE_N * 128 + k % 4 * 32),
                  i + k > 0);
    }
    wgmma_commit();
}

/* Each 32 keys have sums of their own, which keeps the truncation small. */
FUNCTION void multiply_pv_parts(const consumer &c, float *p, float products[TILE_N / 32][SUMS])
{
    unsigned parts[PARTS][SCORES / 2];
    UNROLL
    for (int part = 0; part < PARTS; part++) {
        pack_scores(p, parts[part]);
        UNROLL
        for (int i = 0; i < SCORES; i++)
            p[i] -=
                float_of_bits(i % 2 ? parts[part][i / 2] & 0xffff0000 : parts[part][i / 2] << 16);
    }
    c.shared->of_columns[1][c.ring.stage].await(c.ring.parity);
    const uint64 b =
        matrix_descriptor(shared_address(c.shared->columns[1][c.ring.stage]), 128, TILE_N * 128);
    wgmma_fence();
    UNROLL
    for (int i = 0; i < PART_PRODUCTS; i++) {
        UNROLL
        for (int k = 0; k < TILE_N / 16; k++)
            wgmma(products[k / 2], parts[part_of_a(i)] + 4 * k,
                  advanced(b, part_of_b(i) * HEAD * TILE_N * 2 + k * 16 * 128), i + k % 2 > 0);
    }
    wgmma_commit();
}

FUNCTION void take_split_step(consumer &c, bool is_last, float *sums)
{
    float scores[SCORES], products[TILE_N / 32][SUMS], rescale[2];
    c.shared->of_columns[0][c.ring.stage].await(c.ring.parity);
    multiply_qk_parts(c, scores);
    wgmma_wait<0>();
    pin(scores);
    c.shared->of_columns[0][c.ring.stage].release();
    if (is_last)
        c.shared->of_rows[c.round % ROW_STAGES].release();
    UNROLL
    for (int i = 0; i < SCORES; i++)
        scores[i] *= 1 / (PART_SCALE * PART_SCALE);
    mask_scores(c.args, &c.work, &c.rows, c.first, scores);
    online_softmax(c.args, &c.rows, scores, rescale);
    rescale_sums(sums, rescale);
    multiply_pv_parts(c, scores, products);
    wgmma_wait<0>();
    UNROLL
    for (int i = 0; i < TILE_N / 32; i++)
        pin(products[i]);
    c.shared->of_columns[1][c.ring.stage].release();
    UNROLL
    for (int i = 0; i < SUMS; i++)
        sums[i] += TILE_N > 32 ? products[0][i] + products[TILE_N / 32 - 1][i] : products[0][i];
    c.ring.advance();
    c.first = next_columns(&c.work, c.first);
}

FUNCTION void attend_in_parts(consumer c)
{
    for (; work_in_round(c.round) < c.args->work_tiles; c.round++) {
        float sums[SUMS] = {};
        flushed_sums flushed;
        clear_flushed(&flushed);
        c.begin_work_tile();
        NO_UNROLL
        for (int left = c.work.steps; left > 0; left--) {
            take_split_step(c, left == 1, sums);
            if (is_time_to_flush(left))
                flush_sums(&flushed, &c.rows, sums, false);
        }
        flush_sums(&flushed, &c.rows, sums, true);
        c.non_finite_rounds |= (unsigned)!finish_rows(c.args, &c.work, &c.rows, sums)
                               << c.round % 32;
        __syncwarp();
    }
    c.recompute_non_finite();
}
