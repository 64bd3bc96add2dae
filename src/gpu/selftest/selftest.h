/* Some kernels have never run on the hardware that they are written for. So a family of them must
 * pass a self-test against the portable kernel before it first serves a device. The verdict is
 * kept, in memory and on disk, until the device, its driver or the kernels change. */
#pragma once

#include "gpu/selftest/probe.h"

/* Declines unless the family has passed, trying it first if need be. */
status selftest_admit(const planner *p, kernel_family family);

/* Of the families that apply to the device, the one with this index: what is known of it, without
 * trying it. The verdict lasts until the thread asks again. */
status selftest_describe(const device_info *device, size_t index, const char **name,
                         const char **verdict);
