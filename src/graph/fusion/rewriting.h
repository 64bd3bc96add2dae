/* For the passes that replace some of a schedule's terms, and so all that follow from those. */
#pragma once

#include "graph/fusion/groups.h"

/* What a pass has put in the place of `t`, or else `t`, which may be null. */
term *replacement_of(term *t);
term *with_replaced_operands(const term *t);

/* [1, columns], if `t` is a constant whose rows of so many elements are all alike. Else null. */
term *column_constant(term *t, int64_t columns);
