#include "cpu/implementations.h"

#include "cpu/reference/plain.h"
#include "cpu/vector/vector.h"

static const implementation *const implementations[] = {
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
    &plain_sparse,
    &plain_attention,
    NULL,
};

static layout_preferences preferred_layouts(void)
{
    return (layout_preferences){.weight_panel = choose_kernels().kernel_columns};
}

const backend cpu_backend = {implementations, preferred_layouts};
