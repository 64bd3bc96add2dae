/* Seeded graphs of the Graph API give oneDNN's shapes and values. */
#include "support/sketches.h"
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

enum { ROUNDS = 8 };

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
    static sketch a, b;
    int differences = 0;
    for (const sketch_family *f = sketch_families; f->name; f++) {
        int compared = 0;
        for (int number = 0; number < ROUNDS * f->kinds; number++) {
            sketch_begin(&a, &ours, number);
            sketch_begin(&b, &theirs, number);
            a.shuffles_layouts = number / f->kinds % 2;
            f->draw(&a, number);
            f->draw(&b, number);
            sketch_run(&a, dnnl_graph_partition_policy_fusion);
            /* oneDNN's fused sum after a matmul goes wrong with some broadcasts. */
            const bool is_apart = strcmp(f->name, "matmul") == 0;
            sketch_run(&b, is_apart ? dnnl_graph_partition_policy_debug
                                    : dnnl_graph_partition_policy_fusion);
            /* oneDNN refuses some that its manual allows. */
            const bool is_compared = !b.status && !b.unsupported_count;
            compared += is_compared;

            if (a.status || (is_compared && !sketches_agree(&a, &b, f->tolerance))) {
                fprintf(stderr, "That is %s %d. %s\n", f->name, number,
                        a.status ? anydnn_last_error() : "");
                differences++;
            }
            sketch_free(&a);
            sketch_free(&b);
        }
        differences += compared < ROUNDS * f->kinds / 2;
    }
    device_close(&ours);
    device_close(&theirs);
    assert_int_equal(differences, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(graphs_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
