#pragma once

#include "api.h"

#include "anydnn/anydnn_model.h"

/* Gives `to` every attribute of `from`. Fails for one that is a graph. */
OrtStatus *copy_attributes(anydnn_node_t to, const OrtNode *from);
