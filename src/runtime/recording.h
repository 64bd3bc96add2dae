/* A run of work that is replayed as one: a graph where the driver has them, else a list. */
#pragma once

#include "runtime/stream.h"

status recording_begin(stream *s);
/* The caller holds the stream's lock. */
status recording_add(stream *s, const work *w);
status recording_end(stream *s, recording **out);
status recording_replay(stream *s, const recording *r);
void recording_destroy(recording *r);
