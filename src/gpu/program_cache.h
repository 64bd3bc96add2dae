/* Compiled kernels, kept so that no source is compiled twice for one device. */
#pragma once

#include "driver/driver.h"

/* Gives a new reference. */
status kernel_from_source(context *c, const char *source, const char *entry, kernel **out);
