/* The struct behind anydnn_source_t. */
#pragma once

#include "core/dtype.h"
#include "core/text.h"
#include "driver/device_info.h"

typedef struct anydnn_source {
    kernel_language language; /* none for the portable dialect */
    text definitions, options, code;
} user_source;

void user_source_init(user_source *s, kernel_language language, const char *code);
void user_source_free(user_source *s);

status user_source_define_int(user_source *s, const char *name, int64_t value);
status user_source_define_float(user_source *s, const char *name, float value);
status user_source_define_type(user_source *s, const char *name, dtype type);

/* Appends all that the device's compiler is to see. */
status user_source_print(const user_source *s, const device_info *device, text *out);
