/* Holds our declarations of ROCm against whichever of AMD's headers are on the include path. It is
 * enough that this compiles; running it tells which were there. */
#include "support/unit.h"

#define __HIP_PLATFORM_AMD__ // NOLINT(bugprone-reserved-identifier): AMD's name
#if __has_include(<hip/hip_runtime_api.h>)
#include <hip/hip_runtime_api.h>
#if __has_include(<hip/hiprtc.h>)
#include <hip/hiprtc.h>
#define HAS_HIPRTC 1
#endif
#if __has_include(<rocblas/rocblas.h>)
#include <rocblas/rocblas.h>
#endif
#if __has_include(<miopen/miopen.h>)
typedef struct miopenTensorArgument_t miopenTensorArgument_t; /* some releases are not quite C */
#include <miopen/miopen.h>
#define MIOPEN_SOLUTION miopenConvSolution_t
#endif
#endif

/* Whether a list is const has changed between releases, and makes no difference to a call. */
typedef union __attribute__((transparent_union)) {
    const char *const *is_const, **is_not;
} texts;
typedef union __attribute__((transparent_union)) {
    const int *is_const;
    int *is_not;
} numbers;
#define HIPRTC_TEXTS texts
#define MIOPEN_NUMBERS numbers

#include "driver/hip/vendor_api.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define SAME(what, ours, theirs) _Static_assert((ours) == (theirs), what);
#define SAME_TYPE(what, ours, theirs) \
    _Static_assert(__builtin_types_compatible_p(ours, theirs), what);
#define SPELLING(name) #name
#define QUOTED(name) SPELLING(name)
#define CHECK_CONSTANT(name, value) SAME(#name, name, value)
/* A header renames a function with a macro when its symbol has changed. */
#define CHECK_FUNCTION(name, result, ...)            \
    SAME(#name, sizeof SPELLING(name), sizeof #name) \
    SAME_TYPE(#name, __typeof__(name), result(__VA_ARGS__))
#define CHECK_FIELD(ours, our_field, theirs, their_field)                        \
    SAME(#their_field, offsetof(ours, our_field), offsetof(theirs, their_field)) \
    SAME(#their_field, sizeof(ours){0}.our_field, sizeof(theirs){0}.their_field)

#ifdef HIP_VERSION
#define HAS_HIP 1
HIP_CONSTANTS(CHECK_CONSTANT)
CHECK_CONSTANT(hipStreamNonBlocking, HIP_STREAM_NON_BLOCKING)
SAME("version", HIP_VERSION,
     HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)
HIP_FUNCTIONS(CHECK_FUNCTION)

#if HIP_VERSION_MAJOR == 5
typedef hip_properties_5 properties;
#define PROPERTIES_SYMBOL HIP_PROPERTIES_5_SYMBOL
#else
typedef hip_properties_6 properties;
#define PROPERTIES_SYMBOL HIP_PROPERTIES_6_SYMBOL
#endif
SAME("properties", __builtin_strcmp(QUOTED(hipGetDeviceProperties), PROPERTIES_SYMBOL), 0)
SAME_TYPE("properties", __typeof__(hipGetDeviceProperties), hip_result(hipDeviceProp_t *, int))
SAME("properties", sizeof(properties), sizeof(hipDeviceProp_t))
SAME("properties", _Alignof(properties), _Alignof(hipDeviceProp_t))
CHECK_FIELD(properties, target, hipDeviceProp_t, gcnArchName)
#else
#define HAS_HIP 0
#endif

#ifdef HAS_HIPRTC
CHECK_CONSTANT(HIPRTC_SUCCESS, 0)
HIPRTC_FUNCTIONS(CHECK_FUNCTION)
#else
#define HAS_HIPRTC 0
#endif

#ifdef ROCBLAS_VERSION_MAJOR
#define HAS_ROCBLAS 1
ROCBLAS_CONSTANTS(CHECK_CONSTANT)
ROCBLAS_FUNCTIONS(CHECK_FUNCTION)
#else
#define HAS_ROCBLAS 0
#endif

#ifdef MIOPEN_GUARD_MIOPEN_H_
#define HAS_MIOPEN 1
MIOPEN_CONSTANTS(CHECK_CONSTANT)
MIOPEN_FUNCTIONS(CHECK_FUNCTION)
SAME("solution", sizeof(miopen_solution), sizeof(miopenConvSolution_t))
CHECK_FIELD(miopen_solution, workspace_size, miopenConvSolution_t, workspace_size)
CHECK_FIELD(miopen_solution, solution_id, miopenConvSolution_t, solution_id)
CHECK_FIELD(miopen_solution, algorithm, miopenConvSolution_t, algorithm)
#else
#define HAS_MIOPEN 0
#endif

static void was_checked(void **has_headers)
{
    if (!*(const int *)*has_headers)
        skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"HIP", was_checked, .initial_state = &(int){HAS_HIP}},
        {"hiprtc", was_checked, .initial_state = &(int){HAS_HIPRTC}},
        {"rocBLAS", was_checked, .initial_state = &(int){HAS_ROCBLAS}},
        {"MIOpen", was_checked, .initial_state = &(int){HAS_MIOPEN}},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
