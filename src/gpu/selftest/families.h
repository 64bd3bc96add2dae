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
    FAMILY_COUNT
} kernel_family;

const char *family_name(kernel_family family);
/* Adds its name and the kernels' sources. */
void digest_add_family(digest *sum, kernel_family family);
bool family_applies(kernel_family family, const device_info *device);

/* Each view of a problem has a slot of its own, after the scratch memory's. */
enum { PROBLEM_SLOTS = 9 };

/* False past the family's last problem. */
bool pose_problem(kernel_family family, int number, step *out);

typedef enum { WITH_FAMILY, WITH_PORTABLE_KERNEL } problem_side;

/* Declines past the last `way` that there is. */
status plan_problem(kernel_family family, problem_side side, int way, const device_info *device,
                    const step *s, plan *out);
