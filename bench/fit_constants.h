/* What a copy of the library exports for fit_costs.c alone. */
#pragma once

typedef struct {
    const char *name, *meaning;
    double *value;
} cost_constant;

/* It ends with a null name. */
__attribute__((visibility("default"))) const cost_constant *anydnn_cost_constants(void);
