/* Which stages can run once, when the plan is prepared. */
#pragma once

#include "ir/stages.h"

/* Gives a flag for each stage. Free `*runs_once` even if this fails. */
status find_constant_stages(const stage_list *l, bool **runs_once);
