#pragma once

#include "problem.h"

typedef struct {
    dnnl_data_type_t source, weights, destination, first_state, last_state, cell, bias;
} rnn_types;

/* Reads --cfg, or else --dt, --iter-dt and --bia-dt. */
bool parse_rnn_types(const statement *s, rnn_types *out);

/* Quantises so that the integers cover the range of the float problem. Call it once the problem
 * has its operands. */
bool quantize_rnn(const statement *s, problem *p);
