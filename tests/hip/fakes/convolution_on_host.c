/* MIOpen's "convolution", which is a cross-correlation. It runs at once, on the mock's memory. */
#include "backend.h"
#include "support/elements.h"

#include <string.h>

enum { DIRECT = 1 };

static long count_elements(const int *dims, int rank)
{
    return rank == 0 ? 1 : dims[0] * count_elements(dims + 1, rank - 1);
}

/* The answers vary with the problem, as the real ones do. */
bool convolution_choose(session *s, const convolution_problem *p, miopen_solution *out)
{
    (void)s;
    const long number = count_elements(p->x->dims, p->x->rank) + p->w->dims[0];
    *out = (miopen_solution){.workspace_size = number % 3 * 5000,
                             .solution_id = number,
                             .algorithm = number % 23 == 1 ? miopenConvolutionAlgoGEMM : DIRECT};
    return number % 23 != 2;
}

static dnnl_data_type_t type_of(miopen_tensor t)
{
    return t->type == miopenFloat ? dnnl_f32 : t->type == miopenHalf ? dnnl_f16 : dnnl_bf16;
}

static void *address(miopen_tensor t, const void *elements, const int *index)
{
    long offset = 0;
    for (int axis = 0; axis < t->rank; axis++)
        offset += (long)index[axis] * t->strides[axis];
    return (char *)elements + offset * element_size(type_of(t));
}

/* Moves to the next index along the axes from `first` on. False after the last. */
static bool advance(int *index, miopen_tensor t, int first)
{
    for (int axis = t->rank - 1; axis >= first; index[axis--] = 0)
        if (++index[axis] < t->dims[axis])
            return true;
    return false;
}

static double sum_at(const convolution_problem *p, const void *x, const void *w, const int *output)
{
    const struct miopenConvolutionDescriptor *f = p->filtering;
    const int group = output[1] / (p->w->dims[0] / f->groups);
    int tap[MOST_AXES] = {output[1]};
    double sum = 0;
    do {
        int input[MOST_AXES] = {output[0], group * p->w->dims[1] + tap[1]};
        bool is_inside = true;
        for (int i = 0; i < f->spatial_rank; i++) {
            input[2 + i] =
                output[2 + i] * f->strides[i] + tap[2 + i] * f->dilations[i] - f->paddings[i];
            is_inside &= input[2 + i] >= 0 && input[2 + i] < p->x->dims[2 + i];
        }
        if (is_inside)
            sum += element_load(type_of(p->x), address(p->x, x, input)) *
                   element_load(type_of(p->w), address(p->w, w, tap));
    } while (advance(tap, p->w, 1));
    return sum;
}

bool convolution_run(session *s, const convolution_problem *p, const miopen_solution *solution,
                     const void *x, const void *w, void *y, void *workspace)
{
    (void)s;
    if (workspace)
        memset(workspace, 0xff, solution->workspace_size);
    int output[MOST_AXES] = {0};
    do
        element_store(type_of(p->y), address(p->y, y, output),
                      element_round(type_of(p->y), sum_at(p, x, w, output)));
    while (advance(output, p->y, 0));
    return true;
}

void convolution_release(session *s)
{
    (void)s;
}
