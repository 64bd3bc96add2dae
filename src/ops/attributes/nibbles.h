/* Memory holds the 4-bit types two to a byte, the first in the low half. Steps see one to a byte.
 * Both functions pass over other types, and the first over ARGUMENT_PACKED. */
#pragma once

#include "ops/operation.h"

/* Spreads an argument's bytes over scratch memory, layout and all, and points it there. */
status unpack_nibbles(stage_list *l, argument *a);
/* Writes back each byte that holds an element or padding, and no other. */
status pack_nibbles(stage_list *l, const argument *packed, const argument *unpacked);
