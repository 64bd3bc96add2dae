/* Fakes of ROCm's libraries, which forward to NVIDIA's or to the mock of CUDA. They refuse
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
extern atomic_long fake_calls_until_fault;
extern atomic_long fake_objects;  /* live allocations, streams, modules, graphs and handles */
extern atomic_long fake_refusals; /* calls that broke a rule */
extern atomic_long fake_launches;
extern bool fake_lacks_nvrtc; /* the fake of hiprtc is loaded, and cannot work */
/* Of rocBLAS and MIOpen: the live handles, the changes of stream, and where work last went. */
extern atomic_long fake_handles, fake_bindings;
extern _Thread_local hip_stream fake_last_stream;
/* Unless null, sees each launch that is accepted. */
extern void (*fake_on_launch)(const unsigned groups[3], const unsigned size[3], void **arguments);

bool fake_fails_now(void);
int fake_device(void);
cuda_stream fake_cuda_stream(hip_stream stream);
/* Whether this thread's current device may use the stream. */
bool fake_reaches(hip_stream stream);
/* Notes a failure as the thread's last error, and passes it on. */
hip_result fake_result(hip_result result);

/* Every HIP device is the first CUDA card, whose context is current until the block ends. */
int fake_enter(void);
void fake_leave(const int *entered);
#define ON_CARD() __attribute__((cleanup(fake_leave), unused)) const int entered = fake_enter()

#define FAIL_ON_DEMAND(code)  \
    do {                      \
        if (fake_fails_now()) \
            return code;      \
    } while (0)
#define DEMAND(code, condition)                                                \
    do {                                                                       \
        if (!(condition)) {                                                    \
            fprintf(stderr, "ROCm fake: %s needs %s\n", __func__, #condition); \
            fake_refusals++;                                                   \
            return code;                                                       \
        }                                                                      \
    } while (0)

/* The hiprtc fake wraps each cubin in an AMD code object, whose entry field is its offset. */
#define WRAPS_CUBIN(header) ((header)->e_ident[EI_OSABI] == ELFOSABI_NONE)
