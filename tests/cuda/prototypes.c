/* Holds our declarations of CUDA and NVRTC against the vendor's headers, where there are any. */
#include "support/unit.h"

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#endif

#include "driver/cuda/api.h"
#include "driver/tensor_map.h"

#if defined(CUDA_VERSION) && CUDA_VERSION >= 13000

#define SPELLING(name) #name
#define CHECK_CONSTANT(name, value) assert_int_equal(name, value);
/* cuda.h renames a function with a macro when its symbol has a suffix. */
#define CHECK_FUNCTION(name, suffix, ...)               \
    assert_string_equal(SPELLING(name), #name #suffix); \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), cuda_result(__VA_ARGS__)), #name);
#define CHECK_FIELD(ours, our_field, theirs, their_field) \
    assert_int_equal(offsetof(ours, our_field), offsetof(theirs, their_field))

static void declarations_agree(void **state)
{
    (void)state;
    CUDA_CONSTANTS(CHECK_CONSTANT)
    CUDA_FUNCTIONS(CHECK_FUNCTION)
    CUDA_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)
    NVRTC_FUNCTIONS(CHECK_FUNCTION)
    NVRTC_PTX_FUNCTIONS(CHECK_FUNCTION)

    assert_int_equal(sizeof(CUuuid), 16);
    assert_int_equal(sizeof(tensor_map), sizeof(CUtensorMap));
    assert_int_equal(sizeof(cuda_launch_attribute), sizeof(CUlaunchAttribute));
    CHECK_FIELD(cuda_launch_attribute, value[0], CUlaunchAttribute, value.clusterDim.x);
    CHECK_FIELD(cuda_launch_attribute, value[2], CUlaunchAttribute, value.clusterDim.z);
    CHECK_FIELD(cuda_launch_attribute, value[0], CUlaunchAttribute,
                value.programmaticStreamSerializationAllowed);
    assert_int_equal(sizeof(cuda_launch_config), sizeof(CUlaunchConfig));
    CHECK_FIELD(cuda_launch_config, grid, CUlaunchConfig, gridDimX);
    CHECK_FIELD(cuda_launch_config, block, CUlaunchConfig, blockDimX);
    CHECK_FIELD(cuda_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes);
    CHECK_FIELD(cuda_launch_config, stream, CUlaunchConfig, hStream);
    CHECK_FIELD(cuda_launch_config, attributes, CUlaunchConfig, attrs);
    CHECK_FIELD(cuda_launch_config, attribute_count, CUlaunchConfig, numAttrs);
}

#else

static void declarations_agree(void **state)
{
    (void)state;
    print_message("There are no headers of CUDA 13.\n");
    skip();
}

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
