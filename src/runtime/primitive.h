/* The struct behind dnnl_primitive_t: a descriptor whose executable is compiled. */
#pragma once

#include "runtime/primitive_desc.h"
#include "runtime/stream.h"

typedef struct dnnl_primitive {
    primitive_desc desc;
} primitive;

/* `blob` may be null. */
status primitive_create(primitive **out, const primitive_desc *pd, const uint8_t *blob,
                        size_t size);
void primitive_destroy(primitive *p);
/* With a null `blob`, only gives the size. */
status primitive_get_blob(const primitive *p, size_t *size, uint8_t *blob);

status primitive_execute(const primitive *p, stream *s, const dnnl_exec_arg_t *args, int count);
