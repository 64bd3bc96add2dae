/* What the files of the CUDA driver share. */
#pragma once

#include "driver/cuda/api.h"
#include "driver/driver.h"

typedef struct {
    CUDA_FUNCTIONS(CUDA_POINTER)
    CUDA_OPTIONAL_FUNCTIONS(CUDA_POINTER)
    int version; /* 13000 for CUDA 13.0 */
} cuda_library;

/* Filled by cuda_load(), which also finds NVRTC. */
extern cuda_library cuda;
status cuda_load(void);

status cuda_failure(const char *function, cuda_result result);

static inline status cuda_status(const char *function, cuda_result result)
{
    return result == CUDA_SUCCESS ? dnnl_success : cuda_failure(function, result);
}

/* Calls a function of the driver, and gives a status. */
#define CUDA(function, ...) cuda_status(#function, cuda.function(__VA_ARGS__))

/* Makes a context current, until the block that holds the scope ends. */
typedef struct {
    bool pushed, relaxed;
    cuda_enum capture_mode;
    cuda_result entering;
} cuda_scope;
cuda_scope cuda_enter(cuda_context_handle handle, bool relaxes_capture);
void cuda_leave(cuda_scope *scope);

#define CUDA_SCOPE(handle, relaxes_capture)                         \
    __attribute__((cleanup(cuda_leave), unused)) cuda_scope scope = \
        cuda_enter(handle, relaxes_capture)
#define IN_CONTEXT(c) CUDA_SCOPE((c)->handle, false)
/* For calls that would otherwise invalidate a stream capture: allocating, loading, waiting. */
#define IN_CONTEXT_BESIDE_CAPTURES(c) CUDA_SCOPE((c)->handle, true)

status cuda_find(found_devices *out);
status cuda_open(void *device, context **out);
/* A reset frees all that the context had, and its handles may then name new objects. */
bool cuda_was_reset(const context *c);
status cuda_check_not_reset(const context *c);

/* Looks for an NVRTC whose code the driver can run. Loading it waits for the first compile. */
status nvrtc_find(void);
/* Of the one that serves a card, such as 90. Declines if none does. */
status nvrtc_identity(int architecture, const char **out);
status cuda_compile(context *c, const char *source, const char *options, binary *out);

status cuda_load_kernel(context *c, binary code, const char *entry, kernel **out);
status cuda_launch(const queue *q, const kernel *k, const launch_shape *shape,
                   const kernel_argument *arguments, int count);

status cuda_describe_tensor(context *c, const tensor_map_request *request, tensor_map *out);
status cuda_aim_tensor(context *c, tensor_map *map, buffer b, size_t offset);
