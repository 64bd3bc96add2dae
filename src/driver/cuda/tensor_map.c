#include "driver/cuda/internal.h"

/* Drivers up to CUDA 13.1 set this bit of the second word even for tensors too small for it. */
#define LARGE_TENSOR_BIT (UINT64_C(1) << 21)
enum { LAST_VERSION_WITH_WRONG_BIT = 13010, LARGE_TENSOR = 128 << 10 };

static cuda_enum element_type(const tensor_map_request *r)
{
    if (r->element_size == 4)
        return r->rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
    return r->element_size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

static cuda_enum swizzle(int bytes)
{
    return bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
           : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
           : bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                         : CU_TENSOR_MAP_SWIZZLE_NONE;
}

static int64_t bytes_spanned(const tensor_map_request *r)
{
    int64_t bytes = r->dims[0] * r->element_size;
    for (int i = 1; i < r->rank; i++)
        bytes += (r->dims[i] - 1) * r->strides[i];
    return bytes;
}

status cuda_describe_tensor(context *c, const tensor_map_request *request, tensor_map *out)
{
    const tensor_map_request *r = request;
    uint64_t dims[MAX_TENSOR_MAP_RANK], strides[MAX_TENSOR_MAP_RANK];
    uint32_t box[MAX_TENSOR_MAP_RANK], steps[MAX_TENSOR_MAP_RANK];
    for (int i = 0; i < MAX_TENSOR_MAP_RANK; i++) {
        dims[i] = r->dims[i];
        strides[i] = r->strides[i];
        box[i] = r->box[i];
        steps[i] = r->steps[i];
    }
    _Alignas(128) tensor_map encoded = {0};
    struct CUtensorMap_st *map = (struct CUtensorMap_st *)&encoded;
    void *placeholder =
        &encoded; /* any aligned address serves until the launch sets the real one */

    IN_CONTEXT(c);
    if (r->is_im2col)
        TRY(CUDA(cuTensorMapEncodeIm2col, map, element_type(r), r->rank, placeholder, dims,
                 strides + 1, r->lower_corner, r->upper_corner, box[0], box[1], steps,
                 CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle(r->swizzle_bytes),
                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    else
        TRY(CUDA(cuTensorMapEncodeTiled, map, element_type(r), r->rank, placeholder, dims,
                 strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle(r->swizzle_bytes),
                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    if (cuda.version <= LAST_VERSION_WITH_WRONG_BIT && bytes_spanned(r) < LARGE_TENSOR)
        encoded.opaque[1] &= ~LARGE_TENSOR_BIT;
    *out = encoded;
    return dnnl_success;
}

status cuda_aim_tensor(context *c, tensor_map *map, buffer b, size_t offset)
{
    IN_CONTEXT(c);
    const bool stays_clear =
        cuda.version <= LAST_VERSION_WITH_WRONG_BIT && !(map->opaque[1] & LARGE_TENSOR_BIT);
    TRY(CUDA(cuTensorMapReplaceAddress, (struct CUtensorMap_st *)map, (char *)b.handle + offset));
    if (stays_clear)
        map->opaque[1] &= ~LARGE_TENSOR_BIT;
    return dnnl_success;
}
