/* Which devices there are. ANYDNN_DEVICES is read once, when a GPU is first asked for. */
#pragma once

#include "driver/driver.h"

/* All who open a device share one context. These give a new reference. */
status open_cpu(context **out);
status open_gpu(size_t index, context **out);

/* A context takes hundreds of megabytes of a card. This frees it unless anything holds it, such as
 * a cached kernel. `index` may be -1. */
void close_gpu_if_unused(int index);
/* A new reference, or null. It lists no devices. */
context *gpu_if_open(int index);
/* Makes the next open_gpu() of its device open that anew. */
void unlist_context(context *c);

size_t gpu_count(void);
/* -1 if the device is not listed. */
int gpu_index(const context *c);

/* A driver as ANYDNN_DEVICES names it. `absence` is null if it gives devices. */
status describe_driver(size_t index, const char **name, const char **absence);
/* The name under which ANYDNN_DEVICES would list this device; "cpu" for the host. */
const char *driver_name_of(const context *c);
/* Whether ANYDNN_DEVICES has this name. */
bool driver_is_selected(const char *name);
