#include "support/compare.h"

#include "support/elements.h"
#include "support/family.h"
#include "support/runner.h"

#include <inttypes.h>
#include <math.h>

enum { ELEMENTS_SHOWN = 4 };

dnnl_status_t solve(const problem *p, const device *reference, solution *s, findings *found)
{
    *s = (solution){.inputs = problem_inputs(p), .tolerance = problem_accuracy(p)};
    return solve_again(p, reference, s, found);
}

dnnl_status_t solve_again(const problem *p, const device *reference, solution *s, findings *found)
{
    const problem plain = problem_simplified(p);
    outcome out;
    contents_free(&s->outputs);
    run_problem(&plain, &s->inputs, reference, problem_implementations(&plain, reference) - 1,
                &out);
    s->outputs = out.outputs;
    if (out.found.text[0])
        findings_add(found, "  the reference, %s on %s, row-major with f32 results:\n%s",
                     out.implementation, reference->name, out.found.text);
    return out.status;
}

void solution_free(solution *s)
{
    contents_free(&s->inputs);
    contents_free(&s->outputs);
}

static double margin(accuracy tolerance, double exact)
{
    return isfinite(exact) ? tolerance.absolute + tolerance.relative * fabs(exact) : 0;
}

static bool is_right(dnnl_data_type_t type, double got, double exact, double margin)
{
    if (isnan(exact))
        return isnan(got) || element_is_integer(type);
    const double low = element_round(type, exact - margin);
    const double high = margin ? element_round(type, exact + margin) : low;
    if (got >= low && got <= high)
        return true;
    /* An f8 conversion may overflow to infinity, to NaN or to the largest value. */
    return element_size(type) == 1 && (isinf(low) || isinf(high)) &&
           (isnan(got) || got == copysign(element_limit(type), exact));
}

static void coordinates(const operand *o, int64_t index, int64_t *at)
{
    for (int axis = o->rank - 1; axis >= 0; index /= o->dims[axis--])
        at[axis] = index % o->dims[axis];
}

static void compare_values(const operand *o, const double *got, const double *exact,
                           accuracy tolerance, findings *found)
{
    const int64_t count = operand_elements(o);
    int64_t wrong = 0, not_numbers = 0;
    dnnl_dims_t at = {0}, lowest = {0}, highest = {0};
    for (int64_t i = 0; i < count; i++) {
        if (got[i] == exact[i] || is_right(o->type, got[i], exact[i], margin(tolerance, exact[i])))
            continue;
        coordinates(o, i, at);
        for (int axis = 0; axis < o->rank; axis++) {
            lowest[axis] = !wrong || at[axis] < lowest[axis] ? at[axis] : lowest[axis];
            highest[axis] = at[axis] > highest[axis] ? at[axis] : highest[axis];
        }
        not_numbers += isnan(got[i]) != 0;
        if (wrong++ < ELEMENTS_SHOWN)
            findings_add(found, "    %s[%s] is %.10g, not %.10g (%.10g within %.2g)\n",
                         argument_name(o->key).text, dims_text(o->rank, at, ',').text, got[i],
                         element_round(o->type, exact[i]), exact[i], margin(tolerance, exact[i]));
    }
    if (wrong)
        findings_add(found,
                     "    %" PRId64 " of %" PRId64 " are wrong, within [%s] to [%s]; %" PRId64
                     " of those are NaN, as unwritten floats are\n",
                     wrong, count, dims_text(o->rank, lowest, ',').text,
                     dims_text(o->rank, highest, ',').text, not_numbers);
}

void check_implementation(const problem *p, const solution *s, const device *d, int implementation,
                          findings *found)
{
    outcome out;
    run_problem(p, &s->inputs, d, implementation, &out);
    for (int i = 0; i < p->operand_count; i++)
        if (out.outputs.of[i])
            compare_values(&p->operands[i], out.outputs.of[i], s->outputs.of[i], s->tolerance,
                           &out.found);
    if (out.found.text[0])
        findings_add(found, "  implementation %d, %s, on %s:\n%s", implementation,
                     out.implementation, d->name, out.found.text);
    contents_free(&out.outputs);
}

int check_implementations(const problem *p, const solution *s, const device *d, bool every,
                          findings *found)
{
    check_implementation(p, s, d, 0, found);
    const int count = problem_implementations(p, d);
    if (count < 2)
        return 1;
    if (every) {
        for (int i = 1; i < count; i++)
            check_implementation(p, s, d, i, found);
        return count;
    }
    /* The sizes of one form take the same other implementation, and so share its kernel. */
    rng r = rng_branch((rng){p->seed}, p->number / SIZES_PER_FORM);
    check_implementation(p, s, d, rng_between(&r, 1, count - 1), found);
    return 2;
}
