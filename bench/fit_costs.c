/* Fits the constants of Hopper's cost model to measured times, and prints them as hopper/cost.h
 * lists them. Its arguments are files that `bench/compare.py --impls=10` wrote. It only plans, on
 * the first GPU engine, which should be the card that was measured, or else the tests' mock of it.
 */
#include "fit_cases.h"
#include "fit_constants.h"

#include <math.h>
#include <stdio.h>

/* A constant moves only if that gains this share of the time, which keeps noise out of the fit. */
#define LEAST_GAIN 5e-4

/* Tries one constant at several values, the nearest first. Returns the regret that is left. */
static double improve(double *value, const fit_cases *cases, double regret)
{
    static const double factors[] = {0.95, 1.05, 0.85, 1.2, 0.7, 1.5, 0.5, 2, 0.25, 4};
    const double start = *value;
    double best = start;
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        *value = start * factors[i];
        const double tried = mean_regret(cases);
        if (tried < regret - LEAST_GAIN) {
            regret = tried;
            best = *value;
        }
    }
    *value = best;
    return regret;
}

int main(int count, char **words)
{
    fit_cases *cases = fit_cases_read(count - 1, words + 1);
    if (!cases)
        return 1;
    double regret = mean_regret(cases);
    for (double before = INFINITY; regret < before;) {
        fprintf(stderr, "The first choices take %.3f of the best ones' time.\n", exp(regret));
        before = regret;
        for (const cost_constant *c = anydnn_cost_constants(); c->name; c++)
            regret = improve(c->value, cases, regret);
    }
    for (const cost_constant *c = anydnn_cost_constants(); c->name; c++)
        printf("    X(%s, %.3g, \"%s\") \\\n", c->name, *c->value, c->meaning);
    fit_cases_free(cases);
    return 0;
}
