#include "kinds/rnn_types.h"

#include "parse/operands.h"

#include <math.h>
#include <stdlib.h>

/* Four types are those of the first state, the source, the last state and the destination. Fewer
 * are those of the data, the bias and the cell state. */
static bool parse_configuration(const char *text, rnn_types *out)
{
    dnnl_data_type_t t[4];
    int count;
    if (!parse_joined_types(text, COUNT(t), t, &count))
        return false;
    if (count == 4)
        *out = (rnn_types){t[1],    is_integer(t[1]) ? dnnl_s8 : t[1], t[3], t[0], t[2], dnnl_f32,
                           dnnl_f32};
    else
        *out = (rnn_types){t[0], t[0], t[0], t[0], t[0], t[count > 2 ? 2 : 0], t[count > 1]};
    return true;
}

bool parse_rnn_types(const statement *s, rnn_types *out)
{
    if (*s->option[OPTION_CFG] &&
        (*s->option[OPTION_DT] || *s->option[OPTION_ITER_DT] || *s->option[OPTION_BIA_DT]))
        return fail_with("--cfg gives all the types, so --dt, --iter-dt and --bia-dt cannot");
    if (*s->option[OPTION_CFG])
        return parse_configuration(s->option[OPTION_CFG], out);
    dnnl_data_type_t t[3];
    if (!parse_types(s->option[OPTION_DT], 3, t))
        return false;
    *out = (rnn_types){t[0], t[1], t[2], t[0], t[0], dnnl_f32, dnnl_f32};
    if (!parse_type(s->option[OPTION_ITER_DT], &out->first_state) ||
        !parse_type(s->option[OPTION_BIA_DT], &out->bias))
        return false;
    out->last_state = out->first_state;
    return (t[0] && t[1] && t[2]) || fail_with("--dt needs a data type for each tensor");
}

typedef dnnl_status_t scales_setter(dnnl_primitive_attr_t attributes, dnnl_dim_t count, int mask,
                                    const float *scales);

/* POLICY[:VALUE]. The outputs are the weights' dimensions from the fourth on. */
static bool scale_weights(const char *text, const operand *weights, float scale, scales_setter *set,
                          problem *p)
{
    static const choice policies[] = {{"common"}, {"none"}, {"per_oc", true}, {0}};
    fields f;
    int varies;
    if (!split(text, ':', 2, &f) || !parse_choice(f.at[0], "scaling", policies, &varies) ||
        !parse_real(f.at[1], &scale))
        return false;
    if (!weights || !is_integer(weights->type))
        return true;
    const int mask = varies ? (1 << weights->shape.ndims) - (1 << 3) : 0;
    const shape outputs = masked_shape(weights->shape, mask);
    const dnnl_dim_t count = (dnnl_dim_t)shape_volume(&outputs);
    if (count > 1 << 24)
        return refuse_with("the weights would need more than 2^24 scales");
    float *scales = allocated(calloc(count + 1, sizeof *scales));
    for (dnnl_dim_t i = 0; i < count; i++)
        scales[i] = scale * (1 + (float)(i % 4) / 8);
    const bool ok = succeeded(set(p->attributes, count, mask, scales));
    free(scales);
    return ok;
}

bool quantize_rnn(const statement *s, problem *p)
{
    const operand *source = problem_operand(p, DNNL_ARG_SRC_LAYER);
    const float scale = 127 * sqrtf((float)source->shape.dims[2]);
    if (!scale_weights(s->option[OPTION_SCALING], problem_operand(p, DNNL_ARG_WEIGHTS_LAYER), scale,
                       dnnl_primitive_attr_set_rnn_weights_qparams, p) ||
        !scale_weights(s->option[OPTION_SCALING_PROJ],
                       problem_operand(p, DNNL_ARG_WEIGHTS_PROJECTION), scale,
                       dnnl_primitive_attr_set_rnn_weights_projection_qparams, p))
        return false;
    if (!is_integer(source->type))
        return true;
    p->least_tolerance = 0x1p-4;
    return succeeded(dnnl_primitive_attr_set_rnn_data_qparams(p->attributes, 127,
                                                              source->type == dnnl_u8 ? 128 : 0));
}
