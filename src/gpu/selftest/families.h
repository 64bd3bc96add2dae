/* The families of kernels that are self-tested, and the small problems that test them. */
#pragma once

#include "driver/device_info.h"
#include "plan/planner.h"

typedef enum {
    FAMILY_MATRIX_F32,
    FAMILY_MATRIX_F16,
    FAMILY_MATRIX_BF16,
    FAMILY_MATRIX_S8,
    FAMILY_MATRIX_U8,
    FAMILY_SUB_GROUP_CONTRACT,
    FAMILY_SUB_GROUP_REDUCE,
    FAMILY_MMA_TF32,
    FAMILY_MMA_F16,
    FAMILY_MMA_BF16,
    FAMILY_MMA_F8,
    FAMILY_MMA_BYTES,
    FAMILY_MMA_PATCH,
    FAMILY_MMA_GEMV,
    FAMILY_MMA_THIN,
    FAMILY_MMA_QUANTIZED,
    FAMILY_MMA_ATTENTION,
    FAMILY_COUNT
} kernel_family;

const char *family_name(kernel_family family);
/* Adds its name and the kernels' sources. */
void digest_add_family(digest *sum, kernel_family family);
/* Whether it has run on such a device, and so needs no test there. */
bool family_is_proven(kernel_family family, const device_info *device);
bool family_applies(kernel_family family, const device_info *device);
/* The error that a result may have, as a share of the largest one. */
float family_tolerance(kernel_family family);

/* Each view of a problem has a slot of its own, after the scratch memory's. */
enum { PROBLEM_SLOTS = 10 };

/* False past the family's last problem. */
bool pose_problem(kernel_family family, int number, step *out);

typedef enum { WITH_FAMILY, WITH_PORTABLE_KERNEL } problem_side;

/* Declines past the last `way` that there is. */
status plan_problem(kernel_family family, problem_side side, int way, const device_info *device,
                    const step *s, plan *out);
