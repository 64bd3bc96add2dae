/* Some kernels have never run on the hardware that they are written for. So before a family of them
 * first serves a device, it has to agree there with the portable kernel. The verdict is kept, in
 * memory and on disk, until the device, its driver or the kernels change. */
#pragma once

#include "gpu/selftest/probe.h"

/* Declines unless the family has passed, trying it first if need be. */
status selftest_admit(const planner *p, kernel_family family);

/* Of the families that apply to the device, the one with this index: what is known of it, without
 * trying it. The verdict lasts until the thread asks again. */
status selftest_describe(const device_info *device, size_t index, const char **name,
                         const char **verdict);
