#pragma once

#include "graph/onednn/call.h"
#include "graph/terms/primitives.h"

/* Gives a primitive the window, and checks that it takes `images` to the positions of `results`. */
void set_sliding(primitive_call *p, const window_axis *window, const shape *images,
                 const term *results);
