/* What an AMD code object says of its kernels. HIP has no call that tells their parameters. */
#pragma once

#include "driver/driver.h"

typedef struct {
    int parameter_count;
    int parameter_sizes[MAX_KERNEL_ARGUMENTS];
    int max_group_size, local_memory, private_memory, registers;
} kernel_description;

/* Whether `code` is an ELF file that ends before its header says, or too short to tell. */
bool is_cut_short(binary code);

/* False unless `code` is an ELF file whose notes describe a kernel of this name. */
bool describe_kernel(binary code, const char *entry, kernel_description *out);
