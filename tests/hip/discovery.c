/* Which HIP engines there are, with the fakes and with the real runtime. Each discovery has a
 * process of its own, and the parent never calls the library. */
#include "anydnn/anydnn_hip.h"
#include "hip/child.h"
#include "support/library.h"

#include <dlfcn.h>
#include <stdio.h>

enum { HIP_DRIVER = 1 };

typedef struct {
    const char *devices, *chips;
    const char *loaded[4]; /* before the library looks */
} machine;

typedef struct {
    size_t gpus;
    char first_chip[32], absence[512];
    dnnl_status_t adopted;
} discovery;

static void list_engines(const void *context, void *result)
{
    const machine *m = context;
    discovery *s = result;
    setenv("ANYDNN_DEVICES", m->devices, 1);
    setenv("ANYDNN_MOCK_CHIPS", m->chips ? m->chips : "", 1);
    for (int i = 0; i < 4 && m->loaded[i]; i++)
        if (!dlopen(m->loaded[i], RTLD_NOW))
            abort();
    s->gpus = dnnl_engine_get_count(dnnl_gpu);
    const char *text = NULL;
    anydnn_driver_describe(HIP_DRIVER, NULL, &text);
    snprintf(s->absence, sizeof s->absence, "%s", text ? text : "");
    dnnl_engine_t engine;
    if (!text && dnnl_engine_create(&engine, dnnl_gpu, 0) == dnnl_success &&
        anydnn_engine_query(engine, anydnn_query_architecture_str, &text) == dnnl_success)
        snprintf(s->first_chip, sizeof s->first_chip, "%s", text);
    s->adopted = anydnn_hip_engine_create(&engine, 0);
}

static discovery discover(machine m)
{
    discovery s;
    in_child(list_engines, &m, &s, sizeof s);
    return s;
}

static discovery with_fakes(const char *devices, const char *chips)
{
    return discover((machine){devices, chips, {MOCK_CUDA, FAKE_HIP, FAKE_OPENCL}});
}

static void devices_are_chosen_by_index(void **state)
{
    (void)state;
    discovery s = with_fakes("hip", "gfx942,gfx1100");
    assert_int_equal(s.gpus, 2);
    assert_string_equal(s.first_chip, "gfx942");
    s = with_fakes("HIP:1, hip", "gfx942,gfx1100");
    assert_int_equal(s.gpus, 2);
    assert_string_equal(s.first_chip, "gfx1100");
    s = with_fakes("hip:2", "gfx942,gfx1100");
    assert_int_equal(s.gpus, 0);
    assert_non_null(strstr(s.absence, "none has the index 2"));
    assert_ok(s.adopted);
}

static void a_card_that_opencl_reaches_too_is_one_engine(void **state)
{
    (void)state;
    assert_int_equal(with_fakes("opencl", "gfx942,gfx1100").gpus, 3);
    assert_int_equal(with_fakes("hip,opencl", "gfx942,gfx1100").gpus, 3);
    const discovery s = with_fakes("opencl,hip", "gfx942,gfx1100");
    assert_int_equal(s.gpus, 3);
    assert_non_null(strstr(s.absence, "listed through opencl"));
}

static void assert_no_card(discovery s)
{
    assert_int_equal(s.gpus, 0);
    assert_non_null(strstr(s.absence, "finds no AMD GPU"));
    assert_status(s.adopted, dnnl_runtime_error);
}

static void no_card_is_explained(void **state)
{
    (void)state;
    assert_no_card(with_fakes("hip", ""));
}

static void the_real_runtime_finds_no_card(void **state)
{
    (void)state;
    if (access("/dev/kfd", F_OK) == 0)
        skip();
    const discovery s = discover((machine){"hip"});
    print_message("%s\n", s.absence);
    if (strstr(s.absence, "libamdhip64 of ROCm") && !getenv("ROCM_PATH"))
        skip();
    assert_no_card(s);
}

int main(int count, char **words)
{
    const struct CMUnitTest on_fakes[] = {
        cmocka_unit_test(devices_are_chosen_by_index),
        cmocka_unit_test(a_card_that_opencl_reaches_too_is_one_engine),
        cmocka_unit_test(no_card_is_explained),
    };
    const struct CMUnitTest on_rocm[] = {cmocka_unit_test(the_real_runtime_finds_no_card)};
    if (count > 1 && strcmp(words[1], "real") == 0)
        return cmocka_run_group_tests(on_rocm, NULL, NULL);
    return cmocka_run_group_tests(on_fakes, NULL, NULL);
}
