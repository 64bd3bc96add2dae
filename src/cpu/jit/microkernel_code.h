/* Generates the batch-reduce microkernel. */
#pragma once

#include "cpu/jit/loop_body.h"
#include "cpu/jit/machine_code.h"

/* Function n takes a last panel of n vectors. Each takes a brgemm_args, and follows its walk. */
enum { WHOLE_PANELS };

/* With the epilogue, this is the key of the code. */
typedef struct {
    int format, has_vnni, is_summed;
    int height, panel_vectors;
    int widths; /* a bit for each function that is wanted */
    int tail;   /* of a last panel */
    int b_pitch, has_one_panel;
} microkernel_form;

/* Declines an epilogue that does not fit the registers that the sums leave. */
status generate_microkernel(microkernel_form form, const loop_body *body, machine_code **out);
