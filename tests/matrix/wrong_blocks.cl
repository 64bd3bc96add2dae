/* Block reads that give each item its neighbour's words. */
#define intel_sub_group_block_read2(from) \
    intel_sub_group_shuffle_xor(intel_sub_group_block_read2(from), 1)
#define intel_sub_group_block_read4(from) \
    intel_sub_group_shuffle_xor(intel_sub_group_block_read4(from), 1)
