/* Tiny transformers with seeded weights on the CPU. The expected values are those of Hugging Face's
 * BertModel and GPT2Model in f32, given the same weights and each text whole and alone. */

#include "common/device.h"
#include "common/file.h"
#include "harness.h"
#include "text/bert.h"
#include "text/gpt2.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BERT_CONFIG(heads)                                                                         \
    "{\"model_type\":\"bert\",\"hidden_act\":\"gelu\",\"num_hidden_layers\":2,\"hidden_size\":16," \
    "\r\n"                                                                                         \
    "\"intermediate_size\":24,\"max_position_embeddings\":8,\"vocab_size\":50,"                    \
    "\"layer_norm_eps\":1e-12,\"num_attention_heads\":" #heads "}"
#define GPT2_CONFIG                                                                               \
    "{\"model_type\":\"gpt2\",\"activation_function\":\"gelu_new\",\"n_layer\":2,\"n_head\":2,"   \
    "\"n_embd\":16,\"n_inner\":null,\"n_positions\":16,\"vocab_size\":50,\"layer_norm_epsilon\":" \
    "1e-5}"

enum { SEED = 1, WIDTH = 16 };

static device cpu;
static char folder[] = "text.XXXXXX", config_path[PATH_MAX];

static void configure(const char *json)
{
    assert_done(file_write(config_path, json, strlen(json)));
}

static void bert_matches_transformers_and_ignores_padding(void **state)
{
    (void)state;
    const int32_t tokens[2][5] = {{3, 1, 4, 1, 49}, {9, 2, -1, -1, -1}}, lengths[] = {5, 2};
    const float last_states[2][4] = {{-2.3068f, -0.0589f, 1.0172f, -0.7046f},
                                     {-1.1341f, 0.6104f, -1.0108f, -0.3690f}};
    float states[2][5][WIDTH] = {0};
    configure(BERT_CONFIG(2));
    bert *network = bert_create(cpu.engine, folder, 2, 5, dnnl_f32, SEED);
    assert_done(network && bert_set_input(network, cpu.stream, tokens[0], lengths));
    for (int pass = 0; pass < 2; pass++)
        assert_done(bert_run(network, cpu.stream));
    assert_done(bert_read_states(network, cpu.stream, states[0][0]));
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++)
            assert_true(fabsf(states[i][lengths[i] - 1][j] - last_states[i][j]) < 1e-4f);

    assert_refused(bert_set_input(network, cpu.stream, tokens[0], (int32_t[]){5, 3}),
                   "the token -1 is not in a vocabulary of 50");
    assert_refused(bert_set_input(network, cpu.stream, tokens[0], (int32_t[]){6, 2}),
                   "sentence 0 has 6 tokens");
    bert_destroy(network);
}

static void gpt2_with_its_cache_matches_transformers(void **state)
{
    (void)state;
    const int32_t tokens[] = {7, 20, 33, 5, 41, 0, 18, 49, 26, 12, 3, 37};
    const int32_t expected[] = {8, 23, 33, 33, 48, 39, 13, 12, 26, 13, 23, 44};
    configure(GPT2_CONFIG);
    gpt2 *network = gpt2_create(cpu.engine, folder, COUNT(tokens), dnnl_f32, SEED);
    assert_done(network);
    int32_t next;
    assert_refused(gpt2_step(network, cpu.stream, 50, &next), "the token 50");
    for (int i = 0; i < COUNT(tokens); i++) {
        assert_done(gpt2_step(network, cpu.stream, tokens[i], &next));
        assert_int_equal(next, expected[i]);
    }
    assert_refused(gpt2_step(network, cpu.stream, 0, &next), "the cache is full at 12");
    gpt2_destroy(network);
}

static void names_what_it_cannot_build(void **state)
{
    (void)state;
    configure(BERT_CONFIG(2));
    assert_refused(bert_create(cpu.engine, folder, 0, 8, dnnl_f32, SEED), "the batch is 0");
    assert_refused(bert_create(cpu.engine, folder, 1, 9, dnnl_f32, SEED), "takes 1 to 8");
    assert_refused(bert_create(cpu.engine, folder, 1, 8, dnnl_f32, 0), "model.safetensors");
    assert_refused(gpt2_create(cpu.engine, folder, 8, dnnl_f32, SEED), "is \"bert\", not \"gpt2\"");
    configure(BERT_CONFIG(3));
    assert_refused(bert_create(cpu.engine, folder, 1, 8, dnnl_f32, SEED), "3 heads do not divide");
    configure(BERT_CONFIG(0));
    assert_refused(bert_create(cpu.engine, folder, 1, 8, dnnl_f32, SEED), "num_attention_heads");
    configure(GPT2_CONFIG);
    assert_refused(gpt2_create(cpu.engine, folder, 17, dnnl_f32, SEED), "needs 17 positions");
}

int main(void)
{
    if (!mkdtemp(folder) || !file_join(config_path, folder, "config.json") ||
        !device_open(&cpu, "cpu"))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bert_matches_transformers_and_ignores_padding),
        cmocka_unit_test(gpt2_with_its_cache_matches_transformers),
        cmocka_unit_test(names_what_it_cannot_build),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(&cpu);
    remove(config_path);
    rmdir(folder);
    return failures;
}
