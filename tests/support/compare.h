/* Compares an implementation's results with the reference's. */
#pragma once

#include "support/accuracy.h"
#include "support/findings.h"
#include "support/request.h"

/* The outputs are not yet rounded to their types. A result is right if it is what some value
 * within the tolerance rounds to, so that exact problems have one right answer in any type. */
typedef struct {
    contents inputs, outputs;
    accuracy tolerance;
} solution;

/* Draws the inputs, and solves the simplified problem with the last implementation on `reference`,
 * which is the plainest. Free `s` even after a failure. */
dnnl_status_t solve(const problem *p, const device *reference, solution *s, findings *found);
/* The same for the inputs that `s` has. It replaces the outputs. */
dnnl_status_t solve_again(const problem *p, const device *reference, solution *s, findings *found);
void solution_free(solution *s);

void check_implementation(const problem *p, const solution *s, const device *d, int implementation,
                          findings *found);
/* Checks every implementation, or the first and one other. Returns how many it checked. */
int check_implementations(const problem *p, const solution *s, const device *d, bool every,
                          findings *found);
