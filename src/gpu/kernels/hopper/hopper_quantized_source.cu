/* Copies the source of hopper_quantized.cu with the terms of each block of 64 in another order.
 *
 * wgmma gives thread q of four the terms 2q and 2q + 1 of every eight. In the copy, those are the
 * terms of the q-th 16 weights, in the pairs that are quickest to unpack. The last block is filled
 * up with zeros. Each thread moves a chunk of eight terms. */

struct shared_memory {
    alignas(16) unsigned chunks[GROUP_SIZE][4];
};

FUNCTION void run(const arguments *args, shared_memory *shared)
{
    const index_t chunk = group_id() * GROUP_SIZE + item_id();
    index_t row = chunk;
    const index_t first = 8 * take_digit(&row, args->row_chunks);
    alignas(16) unsigned words[4] = {};
    wait_for_previous_kernel();
    if (row < args->m && first < args->k)
        *(uint4 *)words = *(const uint4 *)(args->from + (row * args->from_stride + first));
    UNROLL
    for (int pair = 0; pair < 4; pair++)
        shared->chunks[item_id() / 8 * 8 + item_id() % 2 * 4 + pair][item_id() % 8 / 2] =
            WEIGHT_BITS == 8
                ? words[pair]
                : __byte_perm(words[pair / 2], words[pair / 2 + 2], pair % 2 ? 0x7632 : 0x5410);
    __syncwarp();
    if (row < args->m)
        ((uint4 *)args->to)[chunk] = *(const uint4 *)shared->chunks[item_id()];
}
