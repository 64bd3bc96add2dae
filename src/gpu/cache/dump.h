/* ONEDNN_JIT_DUMP: each program's source and code, as files in the current folder. */
#pragma once

#include "driver/driver.h"

/* Overrides the variable. */
void dump_enable(bool enabled);
bool dump_is_enabled(void);
/* `code` is empty if the source did not compile. */
void dump_program(const device_info *device, digest key, const char *entry, const char *source,
                  binary code);
