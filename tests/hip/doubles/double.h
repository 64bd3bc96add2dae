/* Stand-ins for ROCm's libraries, which forward to NVIDIA's or to the mock of CUDA. They refuse
 * what AMD's manuals forbid, and print why. docs/amd.md says how to use them. */
#pragma once

#include "driver/cuda/api.h"
#include "driver/hip/api.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#define DECLARE_ROCM(name, result, ...) result name(__VA_ARGS__);
#define DECLARE_CUDA(name, suffix, ...) cuda_result name##suffix(__VA_ARGS__);
HIP_FUNCTIONS(DECLARE_ROCM)
CUDA_FUNCTIONS(DECLARE_CUDA)
CUDA_OPTIONAL_FUNCTIONS(DECLARE_CUDA)

/* For tests. The call that brings the countdown to 0 fails, as if it were out of memory. */
extern atomic_long double_calls_until_fault;
extern atomic_long double_objects;  /* live allocations, streams, modules, graphs and handles */
extern atomic_long double_refusals; /* calls that broke a rule */
extern atomic_long double_launches;
extern bool double_lacks_nvrtc; /* the double of hiprtc is loaded, and cannot work */
/* Of rocBLAS and MIOpen: the live handles, the changes of stream, and where work last went. */
extern atomic_long double_handles, double_bindings;
extern _Thread_local hip_stream double_last_stream;
/* Unless null, sees each launch that is accepted. */
extern void (*double_on_launch)(const unsigned groups[3], const unsigned size[3], void **arguments);

bool double_fails_now(void);
int double_device(void);
cuda_stream double_cuda_stream(hip_stream stream);
/* Whether this thread's current device may use the stream. */
bool double_reaches(hip_stream stream);
/* Notes a failure as the thread's last error, and passes it on. */
hip_result double_result(hip_result result);

/* Every HIP device is the first CUDA card, whose context is current until the block ends. */
int double_enter(void);
void double_leave(const int *entered);
#define ON_CARD() __attribute__((cleanup(double_leave), unused)) const int entered = double_enter()

#define FAIL_ON_DEMAND(code)    \
    do {                        \
        if (double_fails_now()) \
            return code;        \
    } while (0)
#define DEMAND(code, condition)                                                  \
    do {                                                                         \
        if (!(condition)) {                                                      \
            fprintf(stderr, "ROCm double: %s needs %s\n", __func__, #condition); \
            double_refusals++;                                                   \
            return code;                                                         \
        }                                                                        \
    } while (0)

/* The hiprtc double wraps each cubin in an AMD code object, whose entry field is its offset. */
#define WRAPS_CUBIN(header) ((header)->e_ident[EI_OSABI] == ELFOSABI_NONE)
