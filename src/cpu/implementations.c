#include "cpu/implementations.h"

#include "cpu/reference/plain.h"
#include "cpu/vector/contract/contract.h"

#include <omp.h>

static const implementation *const implementations[] = {
    &vector_move,         &vector_folded_map,   &vector_map,
    &vector_split_reduce, &vector_reduce,       &vector_window_lines,
    &vector_window,

    &vector_resize_copy,  &vector_resize,       &vector_interpolation,
    &vector_wide_window,  &vector_contract,     &vector_widened_contract,
    &vector_digits,       &vector_sparse,       &vector_quantized,
    &vector_attention,    &plain_map,           &plain_reduce,
    &plain_window,        &plain_interpolation, &plain_contract,
    &plain_sparse,        &plain_attention,     NULL,
};

static int weight_word(dtype a, dtype b)
{
    return elements_per_word(native_format(a, b)) > 1 ? elements_per_word(native_format(a, b)) : 0;
}

/* Most of the second level of each thread's cache. */
static int64_t near_cache(void)
{
    return omp_get_max_threads() * (INT64_C(768) << 10);
}

static layout_preferences preferred_layouts(void)
{
    return (layout_preferences){choose_kernels().kernel_columns, weight_word,
                                .takes_zero_points = true, LONGEST_F32_SUM, near_cache};
}

const backend cpu_backend = {implementations, preferred_layouts};
