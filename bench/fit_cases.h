/* Measured problems, for fit_costs.c. */
#pragma once

typedef struct fit_cases fit_cases;

/* Takes those whose first choice was Hopper's contract kernel. Null after a message on failure. */
fit_cases *fit_cases_read(int count, char *const *files);
void fit_cases_free(fit_cases *cases);

/* The mean logarithm of the time of today's first choice over that of the best one. */
double mean_regret(const fit_cases *cases);
