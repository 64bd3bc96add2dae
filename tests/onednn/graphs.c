/* Seeded graphs of the Graph API give oneDNN's shapes and values. */
#include "support/sketches.h"
#include "support/unit.h"

#include <string.h>

enum { ROUNDS = 8, FIRST_NARROW_ROUND = 6 };

/* Where oneDNN's primitives lack bf16, its graphs throw through its C API. */
static bool can_run(const sketch *s)
{
    bool has_bf16 = false;
    for (int i = 0; i < s->tensor_count; i++)
        has_bf16 |= s->tensors[i].description.data_type == dnnl_bf16;
    const library *lib = s->device->lib;
    dnnl_memory_desc_t md;
    dnnl_primitive_desc_t pd = NULL;
    assert_ok(lib->memory_desc_create_with_tag(&md, 2, (dnnl_dims_t){4, 4},
                                               has_bf16 ? dnnl_bf16 : dnnl_f32, dnnl_ab));
    const dnnl_status_t result =
        lib->matmul_primitive_desc_create(&pd, s->device->engine, md, md, NULL, md, NULL);
    lib->primitive_desc_destroy(pd);
    lib->memory_desc_destroy(md);
    return result == dnnl_success;
}

/* A cast and a quantisation need f32, and a maximum's gradient needs no ties. In bf16, oneDNN
 * throws as it compiles attention's gradients, which are the last third of its kinds. */
static bool may_narrow(const sketch_family *f, int number)
{
    if (strcmp(f->name, "attention") == 0)
        return number % ATTENTION_KINDS < ATTENTION_KINDS / 3 * 2;
    return f->tolerance > 0 && !strstr(f->name, "quantis") && !strstr(f->name, "pooling");
}

/* Returns whether oneDNN ran it too. It refuses some graphs that its manual allows. */
static bool compare(const sketch_family *f, int number, const device *ours, const device *theirs)
{
    static sketch a, b;
    sketch_begin(&a, ours, number);
    sketch_begin(&b, theirs, number);
    a.shuffles_layouts = number / f->kinds % 2;
    const bool narrows = number / f->kinds >= FIRST_NARROW_ROUND && may_narrow(f, number);
    a.narrow_type = b.narrow_type = narrows ? dnnl_bf16 : dnnl_data_type_undef;
    f->draw(&a, number);
    f->draw(&b, number);
    sketch_run(&a, dnnl_graph_partition_policy_fusion);
    assert_ok(a.status);
    /* Its fused sum after a matmul goes wrong with some broadcasts. */
    const bool is_apart = strcmp(f->name, "matmul") == 0;
    if (can_run(&b))
        sketch_run(&b, is_apart ? dnnl_graph_partition_policy_debug
                                : dnnl_graph_partition_policy_fusion);
    const bool is_compared = b.partition_count && !b.status && !b.unsupported_count;
    if (is_compared && !sketches_agree(&a, &b, narrows ? 0.04 : f->tolerance))
        fail_msg("That is %s %d.", f->name, number);
    sketch_free(&a);
    sketch_free(&b);
    return is_compared;
}

static void graphs_agree(void **state)
{
    (void)state;
    if (!library_onednn()) {
        skip();
        return;
    }
    device ours, theirs;
    assert_ok(device_open(&ours, library_anydnn(), 0));
    assert_ok(device_open(&theirs, library_onednn(), 0));
    for (const sketch_family *f = sketch_families; f->name; f++) {
        int compared = 0;
        for (int number = 0; number < ROUNDS * f->kinds; number++)
            compared += compare(f, number, &ours, &theirs);
        assert_true(compared >= ROUNDS * f->kinds / 2);
    }
    device_close(&ours);
    device_close(&theirs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(graphs_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
