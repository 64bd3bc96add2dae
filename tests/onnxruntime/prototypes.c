/* Holds our declarations of ONNX Runtime's API against its headers, where there are any. */
#include "support/unit.h"

#if __has_include(<onnxruntime_ep_c_api.h>)
#include <onnxruntime_c_api.h>
#endif

#if defined(ORT_API_VERSION) && ORT_API_VERSION >= 24

#include "onnxruntime/callbacks.h"

#define MEMBER_TYPE(record, name) __typeof__(((record *)NULL)->name)
#define CHECK_TYPE(ours, theirs, name) \
    _Static_assert(                    \
        __builtin_types_compatible_p(MEMBER_TYPE(ours, name), MEMBER_TYPE(theirs, name)), #name)
#define CHECK_CONSTANT(name, value) assert_int_equal(name, value);
#define CHECK_SLOT(table, slot, name)       \
    CHECK_TYPE(ort_functions, table, name); \
    assert_int_equal(offsetof(table, name), (slot) * sizeof(void *));
#define CHECK_FUNCTION(slot, result, name, ...) CHECK_SLOT(OrtApi, slot, name)
#define CHECK_EP_FUNCTION(slot, result, name, ...) CHECK_SLOT(OrtEpApi, slot, name)
#define CHECK_FIELD(ours, theirs, name) \
    CHECK_TYPE(ours, theirs, name);     \
    assert_int_equal(offsetof(ours, name), offsetof(theirs, name))
/* Later releases add slots, which they do not read in a record of an older version. */
#define CHECK_SIZE(ours, theirs, version) \
    assert_true(ORT_API_VERSION > (version) || sizeof(ours) >= sizeof(theirs))

static void functions_agree(void **state)
{
    (void)state;
    ORT_CONSTANTS(CHECK_CONSTANT)
    ORT_FUNCTIONS(CHECK_FUNCTION)
    ORT_EP_FUNCTIONS(CHECK_EP_FUNCTION)
    CHECK_FIELD(api_base, OrtApiBase, GetApi);
    CHECK_FIELD(api_base, OrtApiBase, GetVersionString);
}

static void callbacks_agree(void **state)
{
    (void)state;
    CHECK_SIZE(factory_callbacks, OrtEpFactory, OLDEST_API);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, ort_version_supported);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, GetName);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, GetVendor);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, GetSupportedDevices);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, CreateEp);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, ReleaseEp);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, GetVendorId);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, GetVersion);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, CreateAllocator);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, ReleaseAllocator);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, CreateDataTransfer);
    CHECK_FIELD(factory_callbacks, OrtEpFactory, IsStreamAware);

    CHECK_SIZE(provider_callbacks, OrtEp, PROVIDER_API);
    CHECK_FIELD(provider_callbacks, OrtEp, ort_version_supported);
    CHECK_FIELD(provider_callbacks, OrtEp, GetName);
    CHECK_FIELD(provider_callbacks, OrtEp, GetCapability);
    CHECK_FIELD(provider_callbacks, OrtEp, Compile);
    CHECK_FIELD(provider_callbacks, OrtEp, ReleaseNodeComputeInfos);
#if ORT_API_VERSION >= 27 /* test_binding.py checks it by its effect */
    CHECK_FIELD(provider_callbacks, OrtEp, GetDefaultMemoryDevice);
#endif

    CHECK_SIZE(compute_callbacks, OrtNodeComputeInfo, OLDEST_API);
    CHECK_FIELD(compute_callbacks, OrtNodeComputeInfo, ort_version_supported);
    CHECK_FIELD(compute_callbacks, OrtNodeComputeInfo, CreateState);
    CHECK_FIELD(compute_callbacks, OrtNodeComputeInfo, Compute);
    CHECK_FIELD(compute_callbacks, OrtNodeComputeInfo, ReleaseState);

    CHECK_SIZE(allocator_callbacks, OrtAllocator, OLDEST_API);
    CHECK_FIELD(allocator_callbacks, OrtAllocator, version);
    CHECK_FIELD(allocator_callbacks, OrtAllocator, Alloc);
    CHECK_FIELD(allocator_callbacks, OrtAllocator, Free);
    CHECK_FIELD(allocator_callbacks, OrtAllocator, Info);
    CHECK_FIELD(allocator_callbacks, OrtAllocator, Reserve);

    CHECK_SIZE(transfer_callbacks, OrtDataTransferImpl, OLDEST_API);
    CHECK_FIELD(transfer_callbacks, OrtDataTransferImpl, ort_version_supported);
    CHECK_FIELD(transfer_callbacks, OrtDataTransferImpl, Release);
    CHECK_FIELD(transfer_callbacks, OrtDataTransferImpl, CanCopy);
    CHECK_FIELD(transfer_callbacks, OrtDataTransferImpl, CopyTensors);

    CHECK_SIZE(fusion_options, OrtNodeFusionOptions, OLDEST_API);
    CHECK_FIELD(fusion_options, OrtNodeFusionOptions, ort_version_supported);
    CHECK_FIELD(fusion_options, OrtNodeFusionOptions, drop_constant_initializers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(functions_agree),
                                       cmocka_unit_test(callbacks_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

static void declarations_agree(void **state)
{
    (void)state;
    print_message("There are no headers of ONNX Runtime 1.24 or later; set ORT_ROOT.\n");
    skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
