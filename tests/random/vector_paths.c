/* On the CPU, no step of the random problems falls to the reference, unless it has f64. */
#include "support/request.h"
#include "support/unit_sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Leaves the printed plan in `log`. */
static void list_plan(const problem *p, const device *d, FILE *log)
{
    fflush(stdout);
    const int output = dup(STDOUT_FILENO);
    dup2(fileno(log), STDOUT_FILENO);
    dnnl_primitive_desc_t pd;
    if (problem_describe(p, d, &pd) == dnnl_success)
        dnnl_primitive_desc_destroy(pd);
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    rewind(log);
}

static int check_plan(const sweep *c, problem *p, findings *found)
{
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].type == dnnl_f64)
            return 0;
    FILE *log = tmpfile();
    list_plan(p, c->tested, log);
    int tasks = 0;
    for (char line[4096]; fgets(line, sizeof line, log);) {
        const char *task = strstr(line, ",task ");
        tasks += task != NULL;
        if (task && strstr(task, " by plain_"))
            findings_add(found, "%s", task + 1);
    }
    fclose(log);
    return tasks;
}

int main(void)
{
    setenv("ONEDNN_VERBOSE", "plan", true);
    setenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0", true);
    settings s;
    device cpu;
    if (!settings_from_environment(&s) || device_open(&cpu, library_anydnn(), 0) != dnnl_success)
        return EXIT_FAILURE;
    sweep_test sweeps[FAMILY_COUNT];
    struct CMUnitTest tests[FAMILY_COUNT];
    int count = 0;
    for (int i = 0; i < FAMILY_COUNT; i++) {
        const sweep c = {&s, families[i], &cpu, &cpu, 56, check_plan};
        if (sweep_has_cases(&c))
            tests[count++] = sweep_as_test(&sweeps[i], "vector paths", c);
    }
    const int failures = _cmocka_run_group_tests("vector paths", tests, count, NULL, NULL);
    device_close(&cpu);
    return failures;
}
