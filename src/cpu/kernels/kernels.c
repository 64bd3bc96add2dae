#include "cpu/kernels/kernels.h"

#include "core/isa.h"

kernel_set choose_kernels(void)
{
#ifdef __x86_64__
    const dnnl_cpu_isa_t isa = cpu_isa();
    if (isa_contains(isa, dnnl_cpu_isa_avx512_core)) {
        kernel_set set = avx512_kernels;
        if (isa_contains(isa, dnnl_cpu_isa_avx512_core_vnni)) {
            set.multiply[WORD_2_S16] = vnni_multiply_s16;
            set.multiply[WORD_4_BYTES] = vnni_multiply_bytes;
        }
        if (isa_contains(isa, dnnl_cpu_isa_avx512_core_bf16))
            set.multiply[WORD_2_BF16] = avx512_multiply_bf16;
        return set;
    }
    if (isa_contains(isa, dnnl_cpu_isa_avx2)) {
        kernel_set set = avx2_kernels;
        if (isa_contains(isa, dnnl_cpu_isa_avx2_vnni)) {
            set.multiply[WORD_2_S16] = avx2_vnni_multiply_s16;
            set.multiply[WORD_4_BYTES] = avx2_vnni_multiply_bytes;
        }
        return set;
    }
#endif
    return portable_kernels;
}

kernel_set choose_kernels_for(int64_t run)
{
    const kernel_set widest = choose_kernels();
#ifdef __x86_64__
    if (run % widest.lanes == avx2_kernels.lanes && run < WIDEST_PANEL)
        return avx2_kernels;
#endif
    (void)run;
    return widest;
}

const amx_kernel_set *choose_amx_kernels(void)
{
#ifdef __x86_64__
    if (isa_contains(cpu_isa(), dnnl_cpu_isa_avx10_1_512_amx) && may_use_amx())
        return &amx_kernels;
#endif
    return NULL;
}
