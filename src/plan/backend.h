/* What one kind of device brings to planning. */
#pragma once

#include "ir/step.h"

typedef struct planner planner;

typedef struct {
    step_kind kind;
    const char *name;
    /* Adds tasks, or declines and says why. */
    status (*plan)(planner *p, const step *s);
} implementation;

typedef struct {
    const implementation *const *implementations;  /* best first, ended by null */
    layout_preferences (*preferred_layouts)(void); /* null if it has none */
    bool compiles; /* its tasks must be prepared by a driver before they run */
} backend;
