#pragma once

#include "graph/onnx/call.h"

void grid_sample(call *c);
