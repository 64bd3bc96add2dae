/* A libOpenCL that only lists three of AMD's cards, which tell no UUID. The first two are where the
 * HIP fake has its own, and say so as AMD's driver does and as Mesa does. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>

#include <string.h>

static struct _cl_device_id { // NOLINT(bugprone-reserved-identifier): Khronos' name
    cl_uchar bus;
    cl_device_info place_query;
} cards[] = {
    {3, CL_DEVICE_TOPOLOGY_AMD}, {4, CL_DEVICE_PCI_BUS_INFO_KHR}, {0xc1, CL_DEVICE_TOPOLOGY_AMD}};

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    *count = capacity > 0;
    *platforms = (cl_platform_id)cards;
    return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                      cl_device_id *devices, cl_uint *count)
{
    (void)platform, (void)type;
    for (*count = 0; *count < capacity && *count < sizeof cards / sizeof *cards; ++*count)
        devices[*count] = &cards[*count];
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id card, cl_device_info what, size_t capacity, void *out,
                       size_t *size)
{
#define ANSWER(query, type, ...)                \
    if (what == (query)) {                      \
        const type answer[] = {__VA_ARGS__};    \
        if (out && capacity < sizeof answer)    \
            return CL_INVALID_VALUE;            \
        if (out)                                \
            memcpy(out, answer, sizeof answer); \
        if (size)                               \
            *size = sizeof answer;              \
        return CL_SUCCESS;                      \
    }
    ANSWER(CL_DEVICE_VERSION, char, "OpenCL 2.0")
    ANSWER(CL_DEVICE_TYPE, cl_device_type, CL_DEVICE_TYPE_GPU)
    ANSWER(CL_DEVICE_VENDOR_ID, cl_uint, 0x1002)
    ANSWER(CL_DEVICE_AVAILABLE, cl_bool, CL_TRUE)
    ANSWER(CL_DEVICE_COMPILER_AVAILABLE, cl_bool, CL_TRUE)
    if (what == card->place_query) {
        ANSWER(CL_DEVICE_TOPOLOGY_AMD, cl_uchar, 1, [21] = card->bus, 0, 0)
        ANSWER(CL_DEVICE_PCI_BUS_INFO_KHR, cl_uint, 0, card->bus, 0, 0)
    }
    return CL_INVALID_VALUE;
}
