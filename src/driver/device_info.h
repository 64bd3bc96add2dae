/* What a device is and can do. Planners decide from this alone. */
#pragma once

#include "core/error.h"
#include "core/hash.h"

typedef enum { LANGUAGE_NONE, LANGUAGE_OPENCL, LANGUAGE_CUDA, LANGUAGE_HIP } kernel_language;

/* The first architecture of each of NVIDIA's generations. */
enum { TURING = 75, AMPERE = 80, ADA = 89, HOPPER = 90 };

/* AMD's and Intel's matrix instructions, by how they spread a matrix over a sub-group. */
typedef enum {
    MATRIX_NONE,
    MATRIX_MFMA_CDNA2,
    MATRIX_MFMA_CDNA3,
    MATRIX_WMMA_RDNA3,
    MATRIX_WMMA_RDNA4,
    MATRIX_DPAS_8,
    MATRIX_DPAS_16,
} matrix_instructions;

typedef struct device_info {
    char name[128], vendor[64], driver_version[64];
    char architecture[32]; /* "sm_90"; empty if unknown */
    char family[32];       /* "Hopper"; empty if unknown */
    char compiler[192];    /* changes when the compiler does */
    kernel_language language;

    int compute_units; /* each runs whole work-groups */
    int64_t memory, largest_allocation, last_level_cache;
    double memory_bytes_per_cycle; /* at the peak clock; known only under CUDA */
    int max_group_size;
    int max_argument_bytes;
    int local_memory;         /* that one group may declare */
    int dynamic_local_memory; /* that one group may ask for at launch; 0 if it cannot */
    bool is_cpu;              /* work-items are loop iterations, and local memory is no faster */

    /* 90 for sm_90 if kernels may hold inline PTX, under CUDA or NVIDIA's OpenCL; else 0. */
    int ptx_architecture;
    bool has_tensor_maps; /* with wgmma and clusters: Hopper, through CUDA */
    matrix_instructions matrix;

    int sub_group_sizes;  /* powers of two, ORed together; 0 without sub-groups */
    int block_read_sizes; /* those of them that can read and write blocks, with Intel's extensions
                           */
    bool has_matrix_units, has_large_registers, has_non_uniform_groups;
    bool reaches_system_memory; /* kernels may use what malloc() gave */
    bool needs_wide_addresses;  /* without an option, Intel's compiler ends buffers at 4 GB */
    bool has_f64;
    bool accumulates_in_f16; /* it has f16 arithmetic, and may sum in it */
    char extensions[8192];   /* OpenCL's, separated by spaces */
} device_info;

/* Equal for devices that can run each other's compiled code, under this version of the library. */
digest device_digest(const device_info *device);
