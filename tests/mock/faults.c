/* Failing on demand, and counting what is left behind. */
#include "mock.h"

atomic_long mock_objects, mock_calls_until_fault;
cuda_result mock_fault = CUDA_ERROR_OUT_OF_MEMORY, mock_device_error;

const char *_Atomic mock_refused_kernels;
atomic_long mock_context_references;

bool mock_fails_now(void)
{
    return mock_calls_until_fault > 0 && --mock_calls_until_fault == 0;
}
