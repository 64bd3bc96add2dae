#pragma once

#include "log/translation.h"

/* Reads the types and layouts of a primitive's tensors. It cuts `text` up. */
bool take_tensors(translation *t, char *text);
