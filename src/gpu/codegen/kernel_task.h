/* The task that launches one kernel. */
#pragma once

#include "core/text.h"
#include "gpu/cache/program_cache.h"
#include "plan/planner.h"

enum { MAX_CALL_WORDS = 384, MAX_CALL_BUFFERS = MAX_VIEW_USES, MAX_CALL_MAPS = 9 };

typedef struct {
    tensor_map_request shape;
    int slot;
    int64_t offset; /* in bytes */
} mapped_tensor;

/* An opaque buffer cannot be pointed into, so the kernel adds the offset. */
enum { PASS_POINTER, PASS_WITH_OFFSET, PASS_BY_VALUE };

/* The entry point takes the maps, the buffers, any offsets as one struct, and the words as another.
 */
typedef struct {
    const char *entry;
    const char *options; /* for the compiler; they follow from the source */
    launch_shape shape;
    int map_count, buffer_count, word_count;
    mapped_tensor maps[MAX_CALL_MAPS];
    int slots[MAX_CALL_BUFFERS];
    uint8_t passing[MAX_CALL_BUFFERS];
    uint32_t words[MAX_CALL_WORDS];
} kernel_call;

/* Takes `source` over. It is compiled when the plan is started. */
status plan_kernel(planner *p, const kernel_call *call, text *source);

/* These are for a plan that is prepared. */

/* The farthest that any of its kernels had to come from. */
kernel_origin plan_origin(const plan *p);
/* As program_write(), for each of its programs. */
size_t plan_write_programs(const plan *p, uint8_t *out);
