/* No problem of the benchmarks' suites asks for more scratch memory than its own tensors take, or
 * than 32 MiB. It only plans. Its arguments are the tool's, and its engine is cpu or gpu. */
#include "parse/request.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALWAYS_ALLOWED = 32 << 20, SKIPPED = 77 };

static bool is_within_bound(const problem *p, dnnl_engine_t engine)
{
    dnnl_primitive_desc_t description;
    int64_t scratch = 0;
    if (!succeeded(problem_describe(p, engine, &description))) {
        printf("%s %s: %s\n", p->setup, p->descriptor, last_error());
        return false;
    }
    const bool is_known = succeeded(
        dnnl_primitive_desc_query(description, dnnl_query_memory_consumption_s64, 0, &scratch));
    dnnl_primitive_desc_destroy(description);
    const double bound = fmax(problem_bytes(p), ALWAYS_ALLOWED);
    if (is_known && (double)scratch <= bound)
        return true;
    printf("%s %s: %.1f MB, where %.1f are allowed\n", p->setup, p->descriptor,
           (double)scratch / 1e6, bound / 1e6);
    return false;
}

int main(int count, char **words)
{
    static request asked;
    dnnl_engine_t engine;
    if (!request_parse(count - 1, words + 1, &asked) || asked.problem_count == 0) {
        printf("%s\n", last_error());
        return EXIT_FAILURE;
    }
    const dnnl_engine_kind_t kind = strcmp(asked.engine, "cpu") == 0 ? dnnl_cpu : dnnl_gpu;
    if (dnnl_engine_create(&engine, kind, 0) != dnnl_success) {
        request_free(&asked);
        return SKIPPED;
    }
    int failures = 0;
    for (int i = 0; i < asked.problem_count; i++)
        failures += !is_within_bound(&asked.problems[i], engine);
    printf("%d problems, %d failed\n", asked.problem_count, failures);
    request_free(&asked);
    dnnl_engine_destroy(engine);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
