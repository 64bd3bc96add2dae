#include "support/problem.h"

#include "support/elements.h"
#include "support/family.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count + 1, size);
    if (!block) {
        perror("calloc");
        exit(EXIT_FAILURE);
    }
    return block;
}

void contents_free(contents *c)
{
    for (int i = 0; i < MAX_OPERANDS; i++)
        free(c->of[i]);
    *c = (contents){0};
}

int64_t operand_elements(const operand *o)
{
    int64_t count = 1;
    for (int axis = 0; axis < o->rank; axis++)
        count *= o->dims[axis];
    return count;
}

bool operand_is_part(const operand *o)
{
    for (int axis = 0; axis < o->rank; axis++)
        if (o->layout.before[axis] || o->layout.after[axis])
            return true;
    return false;
}

int post_op_key(int index, int key)
{
    return DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | key;
}

operand *problem_operand(const problem *p, int key)
{
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].key == key)
            return (operand *)&p->operands[i];
    return NULL;
}

operand *problem_result(const problem *p)
{
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].is_output)
            return (operand *)&p->operands[i];
    return NULL;
}

static bool is_usually_output(int key)
{
    return key == DNNL_ARG_DST || key == DNNL_ARG_DIFF_SRC || key == DNNL_ARG_DIFF_WEIGHTS ||
           key == DNNL_ARG_DIFF_BIAS || key == DNNL_ARG_DIFF_SCALE || key == DNNL_ARG_DIFF_SHIFT;
}

operand *problem_add(problem *p, int key, dnnl_data_type_t type, int rank, const int64_t *dims)
{
    operand *o = &p->operands[p->operand_count++];
    *o = (operand){.key = key, .type = type, .rank = rank, .is_output = is_usually_output(key)};
    memcpy(o->dims, dims, rank * sizeof *dims);
    return o;
}

bool problem_is_backward(const problem *p)
{
    return problem_operand(p, DNNL_ARG_DIFF_SRC) || problem_operand(p, DNNL_ARG_DIFF_DST);
}

bool problem_has_sum(const problem *p)
{
    for (int i = 0; i < p->post_op_count; i++)
        if (p->post_ops[i].kind == dnnl_sum)
            return true;
    return false;
}

static double *draw_values(const operand *o, rng r)
{
    const int64_t count = operand_elements(o);
    const double limit = element_limit(o->type), step = o->values.step;
    const double low = fmax(o->values.low, element_round(o->type, -limit - 1));
    const double high = fmin(o->values.high, limit);
    double *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        const double value = low + (high - low) * rng_fraction(&r);
        values[i] = element_round(o->type, step ? rint(value / step) * step : value);
    }
    return values;
}

contents problem_inputs(const problem *p)
{
    const rng source = rng_branch((rng){p->seed}, p->number);
    contents inputs = {0};
    for (int i = 0; i < p->operand_count; i++)
        if (!p->operands[i].is_output || p->operands[i].accumulates || problem_has_sum(p))
            inputs.of[i] = draw_values(&p->operands[i], rng_branch(source, i));
    return inputs;
}

problem problem_simplified(const problem *p)
{
    /* Products take scales only with 8-bit inputs. */
    bool scaled = false;
    for (int i = 0; i < p->operand_count; i++)
        scaled |= (p->operands[i].key & DNNL_ARG_ATTR_SCALES) != 0;

    problem plain = *p;
    plain.fpmath = dnnl_fpmath_mode_strict;
    plain.user_scratchpad = false;
    for (operand *o = plain.operands; o < plain.operands + plain.operand_count; o++) {
        o->in_place = o->on_host = o->misaligned = o->ends_page = false;
        if (!o->layout_is_fixed)
            o->layout = (layout){o->plainest_tag};
        const bool keeps_type =
            element_is_integer(o->type) || (scaled && element_size(o->type) == 1);
        if (o->is_output || !keeps_type)
            o->type = dnnl_f32;
    }
    return plain;
}

label argument_name(int key)
{
    static const char *const names[] = {
        [DNNL_ARG_SRC] = "src",
        [DNNL_ARG_SRC_1] = "src1",
        [DNNL_ARG_SRC_2] = "src2",
        [DNNL_ARG_DST] = "dst",
        [DNNL_ARG_WEIGHTS] = "weights",
        [DNNL_ARG_BIAS] = "bias",
        [DNNL_ARG_DIFF_SRC] = "diff_src",
        [DNNL_ARG_DIFF_DST] = "diff_dst",
        [DNNL_ARG_DIFF_WEIGHTS] = "diff_weights",
        [DNNL_ARG_DIFF_BIAS] = "diff_bias",
        [DNNL_ARG_MEAN] = "mean",
        [DNNL_ARG_VARIANCE] = "variance",
        [DNNL_ARG_SCALE] = "scale",
        [DNNL_ARG_SHIFT] = "shift",
        [DNNL_ARG_DIFF_SCALE] = "diff_scale",
        [DNNL_ARG_DIFF_SHIFT] = "diff_shift",
        [DNNL_ARG_WORKSPACE] = "workspace",
        [DNNL_ARG_SCRATCHPAD] = "scratchpad",
    };
    const int index = key / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE - 1;
    const int base = key % DNNL_ARG_ATTR_SCALES;
    label name;
    if (base >= LENGTH(names) || !names[base])
        snprintf(name.text, sizeof name.text, "argument %d", key);
    else if (index >= 0)
        snprintf(name.text, sizeof name.text, "post-op %d %s", index, names[base]);
    else
        snprintf(name.text, sizeof name.text, "%s%s", names[base],
                 key & DNNL_ARG_ATTR_SCALES ? " scales" : "");
    return name;
}

label dims_text(int rank, const int64_t *dims, char separator)
{
    label out = {""};
    for (int axis = 0; axis < rank; axis++) {
        const size_t used = strlen(out.text);
        snprintf(out.text + used, sizeof out.text - used, "%" PRId64 "%c", dims[axis],
                 axis + 1 < rank ? separator : '\0');
    }
    return out;
}

static void print_operand(const operand *o, FILE *out)
{
    const layout *l = &o->layout;
    fprintf(out, "  %s: %s %s", argument_name(o->key).text, dnnl_dt2str(o->type),
            dims_text(o->rank, o->dims, 'x').text);
    if (l->tag)
        fprintf(out, " %s", dnnl_fmt_tag2str(l->tag));
    else if (l->strides[0])
        fprintf(out, " strides %s", dims_text(o->rank, l->strides, ',').text);
    if (operand_is_part(o))
        fprintf(out, " sub-memory at %s", dims_text(o->rank, l->before, ',').text);
    if (o->mask)
        fprintf(out, " mask %d", o->mask);
    if (o->values.high)
        fprintf(out, " in [%g, %g]", o->values.low, o->values.high);
    fprintf(out, "%s%s%s\n", o->in_place ? ", in place" : "", o->on_host ? ", on the host" : "",
            o->misaligned ? ", misaligned" : "");
}

void problem_print(const problem *p, FILE *out)
{
    fprintf(out, "  %s", p->family->name);
    if (p->rnn.cell)
        fprintf(out, ", %s, %s", dnnl_alg_kind2str(p->rnn.cell),
                dnnl_rnn_direction2str(p->rnn.direction));
    if (p->algorithm)
        fprintf(out, ", %s", dnnl_alg_kind2str(p->algorithm));
    if (p->alpha || p->beta)
        fprintf(out, ", alpha %g, beta %g", p->alpha, p->beta);
    if (p->epsilon)
        fprintf(out, ", epsilon %g", p->epsilon);
    if (p->flags)
        fprintf(out, ", flags %#x", p->flags);
    if (p->size)
        fprintf(out, ", size %" PRId64, p->size);
    if (family_has_axis(p->family))
        fprintf(out, ", axis %d", p->axis);
    if (p->propagation)
        fprintf(out, ", %s", dnnl_prop_kind2str(p->propagation));
    fprintf(out, ", fpmath %s%s%s\n", dnnl_fpmath_mode2str(p->fpmath),
            p->user_scratchpad ? ", user's scratchpad" : "", p->dyadic ? ", dyadic values" : "");

    const sliding_window *w = &p->window;
    if (w->rank)
        fprintf(out, "  kernel %s, strides %s, dilations %s, padding %s and %s\n",
                dims_text(w->rank, w->kernel, 'x').text, dims_text(w->rank, w->strides, ',').text,
                dims_text(w->rank, w->dilations, ',').text,
                dims_text(w->rank, w->pad_before, ',').text,
                dims_text(w->rank, w->pad_after, ',').text);
    for (int i = 0; i < p->operand_count; i++)
        print_operand(&p->operands[i], out);
    for (int i = 0; i < p->post_op_count; i++) {
        const post_op *entry = &p->post_ops[i];
        fprintf(out, "  post-op %d: %s", i,
                entry->algorithm ? dnnl_alg_kind2str(entry->algorithm)
                                 : dnnl_prim_kind2str(entry->kind));
        fprintf(out, entry->alpha || entry->beta ? " (%g, %g)\n" : "\n", entry->alpha, entry->beta);
    }
}
