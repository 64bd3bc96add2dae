/* Takes the place of the GPU's implementations, since no kernel runs on the mock. Its memory is the
 * host's, so the plain CPU implementations can do the steps around a vendor's library. */
#include "cpu/reference/plain.h"
#include "gpu/implementations.h"

static const implementation *const implementations[] = {
    &gpu_rocblas_contract, &gpu_miopen_contract, &plain_map,    &plain_reduce,    &plain_window,
    &plain_interpolation,  &plain_contract,      &plain_sparse, &plain_attention, NULL,
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name
const backend __wrap_gpu_backend = {implementations, .compiles = true};
