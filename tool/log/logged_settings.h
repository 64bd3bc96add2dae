#pragma once

#include "log/translation.h"

/* Reads a line's attributes or its settings. Both are NAME:VALUE between spaces. */
bool take_settings(translation *t, const char *text);
