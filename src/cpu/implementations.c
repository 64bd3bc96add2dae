#include "cpu/implementations.h"

#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

const implementation *const cpu_implementations[] = {
    &vector_map,
    &vector_split_reduce,
    &vector_reduce,
    &vector_window,
    &vector_interpolation,
    &vector_contract,
    &vector_attention,
    &plain_map,
    &plain_reduce,
    &plain_window,
    &plain_interpolation,
    &plain_contract,
    &plain_deposit,
    &plain_rng,
    &plain_sparse,
    &plain_attention,
    NULL,
};

int cpu_weight_panel(void)
{
    return choose_kernels().kernel_columns;
}
