/* The task that launches one kernel. */
#pragma once

#include "core/text.h"
#include "driver/driver.h"
#include "plan/plan.h"

enum { MAX_CALL_WORDS = 384, MAX_CALL_BUFFERS = MAX_VIEWS + 2, MAX_CALL_MAPS = 6 };

typedef struct {
    tensor_map_request shape;
    int slot;
    int64_t offset; /* in bytes */
} mapped_tensor;

/* The entry point takes the maps, the buffers, and then the words as one struct. */
typedef struct {
    const char *entry;
    const char *options; /* for the compiler; they follow from the source */
    launch_shape shape;
    int map_count, buffer_count, word_count;
    mapped_tensor maps[MAX_CALL_MAPS];
    int slots[MAX_CALL_BUFFERS];
    bool is_host_scalar[MAX_CALL_BUFFERS]; /* and so passed by value */
    uint32_t words[MAX_CALL_WORDS];
} kernel_call;

/* Takes `source` over. It is compiled when the plan is prepared. */
status plan_kernel(planner *p, const kernel_call *call, text *source);
