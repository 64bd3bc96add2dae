/* The limits that CUDA's manual sets on tensor maps without interleaving. */
#include "mock.h"

#define ENCODED UINT64_C(0x7e4503a9)

struct CUtensorMap_st {
    void *address;
    uint64_t unused, mark, rest[13];
};

typedef struct {
    cuda_enum type, interleave, swizzle, fill;
    uint32_t rank, row_elements;
    const uint64_t *dims, *strides;
    const uint32_t *steps;
} layout;

static cuda_result encode(struct CUtensorMap_st *map, void *address, layout l)
{
    NEED(mock_card()->architecture >= 90);
    NEED(l.type <= CU_TENSOR_MAP_DATA_TYPE_UINT32 || l.type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
    NEED(l.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE);
    NEED(l.fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE && l.swizzle <= CU_TENSOR_MAP_SWIZZLE_128B);
    for (uint32_t i = 0; i < l.rank; i++) {
        NEED(l.dims[i] > 0 && l.dims[i] <= UINT64_C(1) << 32);
        NEED(l.steps[i] > 0 && l.steps[i] <= 8);
        NEED(i == 0 || (l.strides[i - 1] % 16 == 0 && l.strides[i - 1] < UINT64_C(1) << 40));
    }
    const uint32_t row_bytes = l.row_elements << (l.type < 2 ? l.type : 2);
    NEED(l.row_elements > 0 && l.row_elements <= 256 && row_bytes % 16 == 0);
    NEED(l.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row_bytes <= 16U << l.swizzle);
    *map = (struct CUtensorMap_st){.mark = ENCODED};
    return cuTensorMapReplaceAddress(map, address);
}

cuda_result cuTensorMapEncodeTiled(struct CUtensorMap_st *map, cuda_enum type, uint32_t rank,
                                   void *address, const uint64_t *dims, const uint64_t *strides,
                                   const uint32_t *box, const uint32_t *steps, cuda_enum interleave,
                                   cuda_enum swizzle, cuda_enum promotion, cuda_enum fill)
{
    NEED(rank >= 1 && rank <= 5 && promotion <= 3);
    for (uint32_t i = 0; i < rank; i++)
        NEED(box[i] > 0 && box[i] <= 256);
    return encode(map, address,
                  (layout){type, interleave, swizzle, fill, rank, box[0], dims, strides, steps});
}

cuda_result cuTensorMapEncodeIm2col(struct CUtensorMap_st *map, cuda_enum type, uint32_t rank,
                                    void *address, const uint64_t *dims, const uint64_t *strides,
                                    const int *lower, const int *upper, uint32_t channels,
                                    uint32_t pixels, const uint32_t *steps, cuda_enum interleave,
                                    cuda_enum swizzle, cuda_enum promotion, cuda_enum fill)
{
    NEED(rank >= 3 && rank <= 5 && promotion <= 3);
    NEED(pixels > 0 && pixels <= 1024);
    const int limit = rank == 3 ? 32768 : rank == 4 ? 128 : 16;
    for (uint32_t i = 0; i < rank - 2; i++) {
        NEED(lower[i] >= -limit && lower[i] < limit && upper[i] >= -limit && upper[i] < limit);
        NEED((int64_t)dims[i + 1] + upper[i] - lower[i] > 0);
    }
    return encode(map, address,
                  (layout){type, interleave, swizzle, fill, rank, channels, dims, strides, steps});
}

cuda_result cuTensorMapReplaceAddress(struct CUtensorMap_st *map, void *address)
{
    MAY_FAIL();
    NEED_CONTEXT();
    NEED((uintptr_t)map % 64 == 0 && map->mark == ENCODED);
    NEED(address && (uintptr_t)address % 16 == 0);
    map->address = address;
    return CUDA_SUCCESS;
}
