/* NVIDIA's matrix instructions: which card has which, and how they are spelt. */
#include "gpu/contract/mma.h"

#include "gpu/contract/repack.h"
#include "kernel_sources.h"

status check_mma(const device_info *device, dtype type)
{
    const int first = is_f8(type) ? ADA : type == dnnl_f16 || dtype_is_byte(type) ? TURING : AMPERE;
    if (device->ptx_architecture < first)
        return decline("the device is not NVIDIA's sm_%d or later", first);
    return dnnl_success;
}

status check_16_bit_product(const device_info *device, const step *s)
{
    const contract_step *c = &s->contract;
    if (device->ptx_architecture < AMPERE)
        return decline("the device is not NVIDIA's sm_%d or later", AMPERE);
    if (c->batch_rank > 0 || c->spatial_rank > 0 || step_has_f64(s) || c->a.type != c->b.type ||
        (c->a.type != dnnl_f16 && c->a.type != dnnl_bf16))
        return decline("it is not one matrix product of f16 or bf16");
    return dnnl_success;
}

/* The type's name in PTX's matrix instructions, which take f32 as tf32. */
static const char *ptx_type(dtype type)
{
    return type == dnnl_f32       ? "tf32"
           : type == dnnl_f8_e4m3 ? "e4m3"
           : type == dnnl_f8_e5m2 ? "e5m2"
                                  : dtype_name(type);
}

bool widens_f8(const device_info *device, const contract_step *c)
{
    /* Hopper has them only in wgmma. */
    return is_f8(c->a.type) && (!c->allows_short_sums || device->ptx_architecture == HOPPER);
}

void include_mma(builder *b, const contract_step *c)
{
    const device_info *device = b->planner->target.device;
    const bool is_integer = dtype_is_integer(c->a.type), widens = widens_f8(device, c);
    const char *sum_type = is_integer ? "s32" : c->a.type == dnnl_f64 ? "f64" : "f32";
    const dtype a_type = widens ? dnnl_f16 : c->a.type;
    const dtype b_type = widens || c->is_quantized ? a_type : c->b.type;
    const bool is_turing = device->ptx_architecture < AMPERE;
    text_print(&b->defines,
               "#define INSTRUCTION \"mma.sync.aligned.m%dn8k%d.row.col.%s.%s.%s.%s\"\n",
               is_turing && is_integer ? 8 : 16,
               a_type == dnnl_f64 ? 8 : (is_turing ? 16 : 32) / dtype_size(a_type), sum_type,
               ptx_type(a_type), ptx_type(b_type), sum_type);
    if (widens)
        text_print(&b->defines, "#define A_F8 \"%s\"\n#define B_F8 \"%s\"\n", ptx_type(c->a.type),
                   ptx_type(c->b.type));
    define(b, "ROUNDS_TO_TF32", c->a.type == dnnl_f32);
    include(b, source_mma_cl);
}

void print_wgmma(builder *b, wgmma_form form)
{
    const bool is_integer = dtype_is_integer(form.a);
    const int sums = form.n / 2, size = dtype_size(form.a), a = sums + 2;
    text *code = &b->code;
    text_print(code,
               "FUNCTION void wgmma%s(accumulator *s, %sa, uint64 b, int adds = 1)\n{\n"
               "    asm volatile(\"{ .reg .pred adds; setp.ne.b32 adds, %%%d, 0;\"\n"
               "        \"wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s {",
               form.suffix ? form.suffix : "",
               form.a_is_in_registers ? "const unsigned *" : "uint64 ", sums, form.n, 32 / size,
               is_integer ? "s32" : "f32", ptx_type(form.a), ptx_type(form.b));
    for (int i = 0; i < sums; i += 4)
        text_print(code, "%s%%%d, %%%d, %%%d, %%%d", i ? ", " : "", i, i + 1, i + 2, i + 3);
    if (form.a_is_in_registers)
        text_print(code, "}, {%%%d, %%%d, %%%d, %%%d}", a, a + 1, a + 2, a + 3);
    else
        text_print(code, "}, %%%d", a);
    text_print(code, ", %%%d, adds%s", sums + 1, is_integer ? "" : ", 1, 1");
    if (size == 2 && !form.a_is_in_registers)
        text_print(code, ", %d", form.a_is_transposed);
    if (size == 2)
        text_print(code, ", %d", form.b_is_transposed);
    text_append(code, "; }\"\n        : ");
    for (int i = 0; i < sums; i += 4)
        text_print(code, "FOUR_OPERANDS(\"+%c\", s + %d)%s", is_integer ? 'r' : 'f', i,
                   i + 4 < sums ? ", " : "");
    text_print(code, "\n        : \"r\"(adds), \"l\"(b), %s);\n}\n",
               form.a_is_in_registers ? "\"r\"(a[0]), \"r\"(a[1]), \"r\"(a[2]), \"r\"(a[3])"
                                      : "\"l\"(a)");
}
