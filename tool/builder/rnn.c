#include "builder/calls.h"

/* The descriptors of each signature, with the prefix DIFF_ or none. */
#define SOURCES(PREFIX) ARG(PREFIX##SRC_LAYER), ARG(PREFIX##SRC_ITER)
#define WEIGHTS(PREFIX) ARG(PREFIX##WEIGHTS_LAYER), ARG(PREFIX##WEIGHTS_ITER)
#define REST(PREFIX) ARG(PREFIX##BIAS), ARG(PREFIX##DST_LAYER), ARG(PREFIX##DST_ITER)
#define PLAIN(PREFIX) SOURCES(PREFIX), WEIGHTS(PREFIX), REST(PREFIX)
#define ATTENTIVE(PREFIX) \
    SOURCES(PREFIX), ARG(PREFIX##AUGRU_ATTENTION), WEIGHTS(PREFIX), REST(PREFIX)
#define LSTM(PREFIX)                                                                          \
    SOURCES(PREFIX), ARG(PREFIX##SRC_ITER_C), WEIGHTS(PREFIX), ARG(PREFIX##WEIGHTS_PEEPHOLE), \
        ARG(PREFIX##WEIGHTS_PROJECTION), REST(PREFIX), ARG(PREFIX##DST_ITER_C)

#define GATED(cell, TENSORS)                                                                      \
    (r->is_backward ? CREATE(cell##_backward_primitive_desc_create, r->propagation, r->direction, \
                             TENSORS(), TENSORS(DIFF_), r->flags, r->hint)                        \
                    : CREATE(cell##_forward_primitive_desc_create, r->propagation, r->direction,  \
                             TENSORS(), r->flags))

dnnl_status_t build_rnn(const creators *api, const recipe *r, dnnl_primitive_desc_t *out)
{
    switch (r->cell) {
    case dnnl_vanilla_rnn:
        if (r->is_backward)
            return CREATE(vanilla_rnn_backward_primitive_desc_create, r->propagation, r->algorithm,
                          r->direction, PLAIN(), PLAIN(DIFF_), r->flags, r->alpha, r->beta,
                          r->hint);
        return CREATE(vanilla_rnn_forward_primitive_desc_create, r->propagation, r->algorithm,
                      r->direction, PLAIN(), r->flags, r->alpha, r->beta);
    case dnnl_vanilla_lstm:
        return GATED(lstm, LSTM);
    case dnnl_vanilla_gru:
        return GATED(gru, PLAIN);
    case dnnl_lbr_gru:
        return GATED(lbr_gru, PLAIN);
    case dnnl_vanilla_augru:
        return GATED(augru, ATTENTIVE);
    case dnnl_lbr_augru:
        return GATED(lbr_augru, ATTENTIVE);
    default:
        return dnnl_invalid_arguments;
    }
}
