#pragma once

#include "cpu/vector/vector.h"

/* The columns of a piece that keeps them. Narrow ones leave room for whole rows in one tile. */
enum { NARROW_KEPT_COLUMNS = 64, WIDE_KEPT_COLUMNS = 256 };

/* Whether a kept axis is the one along which the source is contiguous. If a reduced one is so
 * too, as in a sliding window, the longer counts. */
bool keeps_columns(const epilogue *e, int kept_rank);
