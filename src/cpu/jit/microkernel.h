/* The batch-reduce GEMM for a range of rows. Its microkernel is generated, with the epilogue in it,
 * unless the kernel set has one of its own. */
#pragma once

#include "cpu/jit/loop_body.h"
#include "cpu/jit/machine_code.h"

typedef struct {
    word_format format;
    int64_t columns; /* of the whole product; 0 allows any number, if there is no epilogue */
    bool has_one_row;
    bool is_summed; /* it only finishes sums that AMX has made */
    sum_ending ending;
    int b_pitch; /* unless 0, B has rows of so many floats, and no room after its columns */
} microkernel_request;

typedef struct {
    const machine_code *code; /* or else `multiply` */
    multiply_function *multiply;
    word_format format;
    sum_ending ending;
    int height, panel; /* of its largest tile */
    int lanes;
} microkernel;

/* Starts the body of an epilogue, and returns its input: the sums after the request's ending. */
uop begin_epilogue(loop_body *b, const kernel_set *k, const microkernel_request *request);

/* Without the `body` of an epilogue, it stores whole vectors of sums at pointer SUMS. The caller
 * releases `*owned`, which may be null, once it needs the microkernel no more. */
status microkernel_create(const kernel_set *k, const microkernel_request *request,
                          const loop_body *body, microkernel *out, machine_code **owned);

/* The columns start at a panel. */
void microkernel_run(const microkernel *m, brgemm_args *p, extent size);
/* For one that `is_summed`: `sums` has rows as long as a panel, for the columns from `column` on.
 */
void microkernel_finish(const microkernel *m, brgemm_args *p, extent size, int column,
                        const float *sums);
