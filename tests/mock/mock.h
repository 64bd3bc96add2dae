/* A stand-in for libcuda.so.1, with which NVRTC compiles every CUDA kernel on a machine that has no
 * card. It runs no kernel. It refuses what CUDA's manual forbids, and prints why.
 *
 *     LD_LIBRARY_PATH=build/tests/mock ANYDNN_MOCK_CARD=sm_80 PROGRAM
 *
 * The cards are in device.c, and sm_90 is the default. ANYDNN_MOCK_VERSION=12020 is an older
 * driver, which takes an older NVRTC. ANYDNN_MOCK_TRACE=1 prints each launch.
 */
#pragma once

#include "driver/cuda/api.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#define DECLARE(name, suffix, ...) cuda_result name##suffix(__VA_ARGS__);
CUDA_FUNCTIONS(DECLARE)
CUDA_OPTIONAL_FUNCTIONS(DECLARE)
#undef DECLARE

enum { INVALID_IMAGE = 200, INVALID_CONTEXT = 201, CAPTURE_UNSUPPORTED = 900 };

typedef struct {
    int architecture;
    const char *name;
    int multiprocessors, shared_memory, cache_megabytes, gigabytes;
} card;

const card *mock_card(void);
bool mock_has_context(void);
/* Whether allocating, loading or waiting would not spoil a capture. */
bool mock_may_block(void);
/* Counts a launch, or adds it to the stream's capture. */
void mock_enqueue(cuda_stream stream);
/* For tests: how many kernels would have run. */
long mock_launch_count(void);
/* For tests: how many modules were ever loaded, and how much device memory is allocated now. */
long mock_module_count(void);
size_t mock_allocated_bytes(void);
/* For tests: the live streams, modules and graphs, and a countdown of the calls that may fail. The
 * call that brings it to 0 gives `mock_fault`, which starts as CUDA_ERROR_OUT_OF_MEMORY. */
extern atomic_long mock_objects, mock_calls_until_fault;
extern cuda_result mock_fault;
/* For tests: the error of a kernel, which each later wait gives. */
extern cuda_result mock_device_error;
/* For tests: unless null, the kernels whose names start so do not load. */
extern const char *_Atomic mock_refused_kernels;
extern atomic_long mock_context_references;
/* For tests: adding 1 resets the device, after which older modules may not be touched. */
extern atomic_long mock_resets;
/* For tests: whether the stream is in order with the default one, and whether that may be used. */
bool mock_is_blocking(cuda_stream stream);
bool mock_default_stream_is_usable(void);
bool mock_fails_now(void);

#define MAY_FAIL()             \
    do {                       \
        if (mock_fails_now())  \
            return mock_fault; \
    } while (0)
#define NEED_OR(code, condition)                                               \
    do {                                                                       \
        if (!(condition)) {                                                    \
            fprintf(stderr, "mock CUDA: %s needs %s\n", __func__, #condition); \
            return code;                                                       \
        }                                                                      \
    } while (0)
#define NEED(condition) NEED_OR(CUDA_ERROR_INVALID_VALUE, condition)
#define NEED_CONTEXT() NEED_OR(INVALID_CONTEXT, mock_has_context())
#define NEED_TO_BLOCK() NEED_OR(CAPTURE_UNSUPPORTED, mock_has_context() && mock_may_block())
