/* A run of work that is replayed as one: a graph where the driver has them, else a list. */
#pragma once

#include "runtime/memory.h"
#include "runtime/stream.h"

status recording_begin(stream *s);
/* The caller holds the stream's lock. */
status recording_add(stream *s, const work *w);
/* If `s` is recording, the recording keeps the buffer of `m` alive, unless it is an address of the
 * caller's own. `m` may be null. */
status recording_keep_buffer(stream *s, const memory *m);
status recording_end(stream *s, recording **out);
status recording_replay(stream *s, const recording *r);
void recording_destroy(recording *r);
