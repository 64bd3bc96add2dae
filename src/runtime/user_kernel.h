/* The struct behind anydnn_kernel_t. Counted, since recordings hold it. */
#pragma once

#include "anydnn/anydnn_kernel.h"
#include "gpu/cache/program_cache.h"
#include "gpu/codegen/dispatch.h"
#include "gpu/codegen/user_source.h"
#include "runtime/stream.h"

typedef struct anydnn_kernel {
    shared counted;
    engine *engine;
    kernel_request request;
    kernel *kernel;
    char name[];
} user_kernel;

status user_kernels_from_source(user_kernel **out, engine *e, const user_source *source,
                                const char *const *names, int count);
status user_kernel_from_binary(user_kernel **out, engine *e, const char *name, const uint8_t *code,
                               size_t size);
status user_kernel_from_blob(user_kernel **out, engine *e, const uint8_t *blob, size_t size);
/* With a null `blob`, only gives the size. */
status user_kernel_get_blob(const user_kernel *k, size_t *size, uint8_t *blob);

/* `range` goes before the arguments, unless it is null. */
status user_kernel_launch(const user_kernel *k, stream *s, launch_shape shape,
                          const dispatch_range *range, const anydnn_kernel_arg_t *args, int count);
