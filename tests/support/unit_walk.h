/* Going through a primitive descriptor's implementations. */
#pragma once

#include "support/call.h"
#include "support/unit_examples.h"

#include <math.h>
#include <string.h>

static inline label implementation_name(const_dnnl_primitive_desc_t pd)
{
    const char *name;
    label copy;
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, (void *)&name));
    snprintf(copy.text, sizeof copy.text, "%s", name);
    return copy;
}

/* Skips other tiles of the same kernel, unless ANYDNN_TEST_IMPLEMENTATIONS is set. Returns
 * how far it went, or 0 at the end. */
static inline int next_kernel(dnnl_primitive_desc_t pd)
{
    const label before = implementation_name(pd);
    const size_t length = strcspn(before.text, ":") + 1;
    for (int moves = 1; dnnl_primitive_desc_next_impl(pd) == dnnl_success; moves++)
        if (getenv("ANYDNN_TEST_IMPLEMENTATIONS") ||
            strncmp(before.text, implementation_name(pd).text, length) != 0)
            return moves;
    return 0;
}

/* As holds(), for examples that have many tiles to compile. */
static inline bool holds_in_each_kernel(void **state, example *e)
{
    findings found = {""};
    dnnl_primitive_desc_t pd;
    assert_ok(problem_describe(&e->problem, *state, &pd));
    for (int i = 0, moves = 1; moves; i += moves = next_kernel(pd))
        check_implementation(&e->problem, &e->solution, *state, i, &found);
    dnnl_primitive_desc_destroy(pd);
    solution_free(&e->solution);
    if (found.text[0]) {
        problem_print(&e->problem, stdout);
        puts(found.text);
    }
    return !found.text[0];
}

static inline bool is_within(double got, double right, double relative)
{
    return isfinite(right) ? fabs(got - right) <= relative * fabs(right)
                           : got == right || (isnan(got) && isnan(right));
}

static inline array *filled(array *a, list values)
{
    for (int64_t i = 0, count = array_elements(a); i < count; i++)
        a->values[i] = values.at[i % values.count];
    return a;
}

/* Frees the call, and returns whether every kernel gave the values that its destination had. */
static inline bool call_holds(void **state, invocation *c, double relative)
{
    array *dst = call_array(c, DNNL_ARG_DST);
    const int64_t count = array_elements(dst);
    double *right = memcpy(allocate(count, sizeof *right), dst->values, count * sizeof *right);
    bool is_right = true;
    dnnl_primitive_desc_t pd;
    assert_ok(call_describe(c, *state, &pd));
    do {
        dnnl_primitive_t primitive;
        assert_ok(dnnl_primitive_create(&primitive, pd));
        filled(dst, LIST(1));
        assert_ok(call_execute(c, *state, primitive));
        dnnl_primitive_destroy(primitive);
        int64_t i = 0;
        while (i < count && is_within(dst->values[i], right[i], relative))
            i++;
        if (i < count) {
            call_print(c);
            print_error("%s: element %ld is %.12g, not %.12g\n", implementation_name(pd).text,
                        (long)i, dst->values[i], right[i]);
            is_right = false;
        }
    } while (next_kernel(pd));
    dnnl_primitive_desc_destroy(pd);
    free(right);
    call_free(c);
    return is_right;
}
