/* A whole sub-group moves each pack of an epilogue, as one block. An item's lanes are then not
 * neighbours, but SUB_GROUP_SIZE apart. Every item must come here, with the same address. */

#define JOINED(a, b) a##b
#define WITH_WIDTH(name, width) JOINED(name, width)
#define WIDE(name) WITH_WIDTH(name, WIDTH)

typedef union {
    WIDE(uint) words;
    WIDE(ushort) shorts;
    WIDE(uchar) bytes;
} block;

FUNCTION void read_block(block *to, GLOBAL const void *from, int element_size)
{
    if (element_size == 4)
        to->words = WIDE(intel_sub_group_block_read)((GLOBAL const uint *)from);
    else if (element_size == 2)
        to->shorts = WIDE(intel_sub_group_block_read_us)((GLOBAL const ushort *)from);
    else
        to->bytes = WIDE(intel_sub_group_block_read_uc)((GLOBAL const uchar *)from);
}

FUNCTION void write_block(const block *from, GLOBAL void *to, int element_size)
{
    if (element_size == 4)
        WIDE(intel_sub_group_block_write)((GLOBAL uint *)to, from->words);
    else if (element_size == 2)
        WIDE(intel_sub_group_block_write_us)((GLOBAL ushort *)to, from->shorts);
    else
        WIDE(intel_sub_group_block_write_uc)((GLOBAL uchar *)to, from->bytes);
}

#define BLOCK_OF(type) \
    union {            \
        block whole;   \
        type lanes;    \
    }
#define place_in_pack(lane) ((lane)*SUB_GROUP_SIZE + lane_id())

#undef LOAD_LANES
#define LOAD_LANES(type, to, from, stride, count, is_vector)                                \
    do {                                                                                    \
        if ((is_vector) && (count) == WIDTH * SUB_GROUP_SIZE) {                             \
            BLOCK_OF(type) block_;                                                          \
            read_block(&block_.whole, from, sizeof *(from));                                \
            (to) = block_.lanes;                                                            \
        } else {                                                                            \
            UNROLL                                                                          \
            for (int i_ = 0; i_ < WIDTH; i_++)                                              \
                (to).lane[i_] =                                                             \
                    place_in_pack(i_) < (count) ? (from)[place_in_pack(i_) * (stride)] : 0; \
        }                                                                                   \
    } while (0)

#undef STORE_LANES
#define STORE_LANES(type, from, to, stride, count, is_vector)             \
    do {                                                                  \
        if ((is_vector) && (count) == WIDTH * SUB_GROUP_SIZE) {           \
            BLOCK_OF(type) block_;                                        \
            block_.lanes = (from);                                        \
            write_block(&block_.whole, to, sizeof *(to));                 \
        } else {                                                          \
            UNROLL                                                        \
            for (int i_ = 0; i_ < WIDTH; i_++)                            \
                if (place_in_pack(i_) < (count))                          \
                    (to)[place_in_pack(i_) * (stride)] = (from).lane[i_]; \
        }                                                                 \
    } while (0)
