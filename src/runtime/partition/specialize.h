#pragma once

#include "runtime/partition/compiled.h"

/* Gives each output of the ports its shape, and strides unless it has them. */
status infer_outputs(compiled_partition *c);
