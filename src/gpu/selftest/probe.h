/* Runs a family of kernels and the portable kernel on the same small problems, and compares. */
#pragma once

#include "driver/driver.h"
#include "gpu/selftest/families.h"

typedef struct {
    char fault[240]; /* empty if they agree */
} probe_verdict;

/* Fails for what is not the family's fault, such as a lack of memory. There is then no verdict. */
status probe_family(context *c, kernel_family family, probe_verdict *out);
