#include "support/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FAILURES_SHOWN = 10 };

static bool read_seed(settings *s, const char *text)
{
    char *end;
    s->seed = strtoull(text, &end, 0);
    return !*end;
}

static bool read_scale(settings *s, const char *text)
{
    char *end;
    s->scale = strtod(text, &end);
    return !*end && s->scale > 0 && s->scale <= 1e5;
}

static bool read_case(settings *s, const char *text)
{
    const size_t length = strcspn(text, ":");
    for (int i = 0; i < FAMILY_COUNT; i++)
        if (strlen(families[i]->name) == length && !strncmp(families[i]->name, text, length))
            s->only_family = families[i];
    char rest;
    return s->only_family &&
           (!text[length] ||
            (sscanf(text + length, ":%d%c", &s->only_number, &rest) == 1 && s->only_number >= 0));
}

static bool read_shard(settings *s, const char *text)
{
    char rest;
    return sscanf(text, "%d/%d%c", &s->shard, &s->shard_count, &rest) == 2 && s->shard >= 0 &&
           s->shard < s->shard_count;
}

static bool read_implementations(settings *s, const char *text)
{
    s->every_implementation = !strcmp(text, "all");
    return s->every_implementation;
}

static bool read_verbose(settings *s, const char *text)
{
    s->verbose = !strcmp(text, "1");
    return s->verbose || !strcmp(text, "0");
}

bool settings_from_environment(settings *s)
{
    static const struct {
        const char *name, *expected;
        bool (*read)(settings *s, const char *text);
    } variables[] = {
        {"ANYDNN_TEST_SEED", "an integer", read_seed},
        {"ANYDNN_TEST_SCALE", "a positive number up to 100000", read_scale},
        {"ANYDNN_TEST_CASE", "a family or a case, as matmul or matmul:12", read_case},
        {"ANYDNN_TEST_SHARD", "a share, from 0/16 to 15/16 for example", read_shard},
        {"ANYDNN_TEST_IMPLEMENTATIONS", "\"all\"", read_implementations},
        {"ANYDNN_TEST_VERBOSE", "0 or 1", read_verbose},
    };
    *s = (settings){.seed = 1, .scale = 1, .only_number = -1, .shard_count = 1};
    for (int i = 0; i < LENGTH(variables); i++) {
        const char *text = getenv(variables[i].name);
        if (text && *text && !variables[i].read(s, text)) {
            fprintf(stderr, "%s is \"%s\", not %s\n", variables[i].name, text,
                    variables[i].expected);
            return false;
        }
    }
    return true;
}

void sweep_print_case(const problem *p, const char *verdict)
{
    printf("%s: ANYDNN_TEST_SEED=%" PRIu64 " ANYDNN_TEST_CASE=%s:%d\n", verdict, p->seed,
           p->family->name, p->number);
    problem_print(p, stdout);
    fflush(stdout);
}

static void run_case(sweep *c, int number)
{
    c->running = family_problem(c->family, c->settings->seed, number);
    if (c->settings->verbose)
        sweep_print_case(&c->running, "Running");
    findings found = {""};
    const int checks = c->check(c, &c->running, &found);
    c->cases++;
    c->checks += checks;
    c->checked_cases += checks > 0;
    if (found.text[0] && c->failures++ < FAILURES_SHOWN) {
        sweep_print_case(&c->running, "Failed");
        printf("%s\n", found.text);
    } else if (found.text[0]) {
        /* One line each from here on: where it ran, and the first finding. */
        const size_t where = strcspn(found.text, "\n");
        const char *what = found.text + where + strspn(found.text + where, "\n ");
        printf("Failed too: %s:%d%.*s %.*s\n", c->family->name, number, (int)where, found.text,
               (int)strcspn(what, "\n"), what);
    }
    fflush(stdout);
    c->running.family = NULL;
}

/* The first of the sweep's problems from `number` on, or -1. */
static int next_case(const sweep *c, int number)
{
    const settings *s = c->settings;
    if (s->only_family && s->only_family != c->family)
        return -1;
    if (s->only_number >= 0)
        return number <= s->only_number ? s->only_number : -1;
    /* Shards take whole forms, so that no two compile the same kernel, and take turns at the
     * first form, which may be a family's only one. */
    int first = 0;
    while (families[first] != c->family)
        first++;
    for (; number < ceil(c->forms * s->scale * SIZES_PER_FORM); number++)
        if ((first + number / SIZES_PER_FORM) % s->shard_count == s->shard)
            return number;
    return -1;
}

bool sweep_has_cases(const sweep *c)
{
    return next_case(c, 0) >= 0;
}

void sweep_run(sweep *c)
{
    for (int number = next_case(c, 0); number >= 0 && c->failures < 4 * FAILURES_SHOWN;
         number = next_case(c, number + 1))
        run_case(c, number);
    if (c->cases)
        printf("%s on %s: %d cases, %d of them checked, %d checks, %d failed\n", c->family->name,
               c->tested->name, c->cases, c->checked_cases, c->checks, c->failures);
    fflush(stdout);
}

int check_values(const sweep *c, problem *p, findings *found)
{
    solution s;
    int checks = 0;
    if (solve(p, c->reference, &s, found) == dnnl_success)
        checks = check_implementations(p, &s, c->tested, c->settings->every_implementation, found);
    solution_free(&s);
    return checks;
}
