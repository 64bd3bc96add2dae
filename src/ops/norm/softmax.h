#pragma once

#include "lower/expression.h"

/* Over the axes that the expression reduces. */
ir_value softmax_rows(expression *e, ir_value x, bool is_logarithm);
