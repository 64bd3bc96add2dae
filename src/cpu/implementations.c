#include "cpu/implementations.h"

#include "cpu/plain.h"

const implementation *const cpu_implementations[] = {
    &plain_map,     &plain_reduce, &plain_window, &plain_interpolation, &plain_contract,
    &plain_deposit, &plain_noise,  &plain_sparse, &plain_attention,     NULL,
};
