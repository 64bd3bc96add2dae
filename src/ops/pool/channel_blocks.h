/* Where all channels are treated alike, as in pooling, a block of them can pass for an image. */
#pragma once

#include "ops/lowering.h"

/* Calls `lower`. If all arguments have the same blocks, it sees those as images with channels last,
 * and so needs no copies. */
status lower_by_channel_blocks(const operation *op, stage_list *l,
                               status (*lower)(const operation *, stage_list *));
