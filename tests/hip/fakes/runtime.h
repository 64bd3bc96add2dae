/* What the files of the libamdhip64 fake share. HIP's error numbers are CUDA's. */
#pragma once

#include "fake.h"

enum { INVALID_CONFIGURATION = 9, INVALID_IMAGE = 200 };

#define HIP_MAY_FAIL() FAIL_ON_DEMAND(fake_result(hipErrorOutOfMemory))
#define HIP_NEEDS(condition) DEMAND(fake_result(hipErrorInvalidValue), condition)

/* Counts an object that a call has made, or with -1 freed, and passes the call's result on. */
hip_result counted(int change, hip_result result);
int local_memory_limit(void);
