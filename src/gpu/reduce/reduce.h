#pragma once

#include "ir/step.h"

/* Whether neighbours in memory belong to different rows. */
bool reduces_across(const step *s);
