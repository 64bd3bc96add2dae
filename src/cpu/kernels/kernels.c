#include "cpu/kernels/kernels.h"

#include "core/isa.h"

kernel_set choose_kernels(void)
{
#ifdef __x86_64__
    const dnnl_cpu_isa_t isa = cpu_isa();
    if (isa_contains(isa, dnnl_cpu_isa_avx512_core_vnni)) {
        kernel_set set = avx512_kernels;
        set.multiply_pairs = multiply_pairs_vnni;
        return set;
    }
    if (isa_contains(isa, dnnl_cpu_isa_avx512_core))
        return avx512_kernels;
    if (isa_contains(isa, dnnl_cpu_isa_avx2))
        return avx2_kernels;
#endif
    return portable_kernels;
}
