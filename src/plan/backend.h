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

enum { MOST_FUSED_STEPS = 5 };

/* Does several steps that follow each other in one kernel. */
typedef struct {
    unsigned kinds[2]; /* that the first two may have, with a bit for each */
    const char *name;
    /* Adds tasks for the first few of `count` steps, and says how many; or declines. */
    status (*plan)(planner *p, const step *const *steps, int count, int *taken);
} fuser;

typedef struct {
    const implementation *const *implementations;  /* best first, ended by null */
    layout_preferences (*preferred_layouts)(void); /* null if it has none */
    bool compiles;              /* its tasks must be prepared by a driver before they run */
    const fuser *const *fusers; /* best first, ended by null; may be null */
} backend;
