#include "text/bert.h"

#include "common/failure.h"
#include "text/attention.h"

#include <stdio.h>
#include <stdlib.h>

enum { TOKEN_TYPES = 2 };

static const model_family family = {
    .model_type = "bert",
    .prefix = "bert.",
    .layers = "num_hidden_layers",
    .heads = "num_attention_heads",
    .width = "hidden_size",
    .inner = "intermediate_size",
    .positions = "max_position_embeddings",
    .epsilon = "layer_norm_eps",
    .activation_key = "hidden_act",
    .activation = "gelu",
};

struct bert {
    transformer t;
    dnnl_memory_t input, trunk;
};

/* Every token has the first type, whose embedding is therefore folded into the positions'. */
static bool read_embeddings(transformer *t)
{
    const model_size *size = &t->model.size;
    t->words = checkpoint_table(&t->model, "embeddings.word_embeddings.weight", size->vocabulary);
    TRY(t->words);
    t->positions =
        checkpoint_table(&t->model, "embeddings.position_embeddings.weight", size->positions);
    TRY(t->positions);
    float *types =
        checkpoint_table(&t->model, "embeddings.token_type_embeddings.weight", TOKEN_TYPES);
    TRY(types);
    for (size_t i = 0; i < (size_t)size->positions * size->width; i++)
        t->positions[i] += types[i % size->width];
    free(types);
    return true;
}

/* Biases, the GELU and both residual sums are post-ops of the products. */
static bool add_layer(transformer *t, dnnl_memory_t x, int index)
{
    const model_size *size = &t->model.size;
    dnnl_memory_t attended = transformer_rows(t, size->width, ATTENDED);
    dnnl_memory_t expanded = transformer_rows(t, size->inner, EXPANDED);
    const dense qkv = {{"attention.self.query", "attention.self.key", "attention.self.value"}};
    snprintf(t->scope, sizeof t->scope, "encoder.layer.%d.", index);
    return attended && expanded && add_self_attention(t, x, qkv) &&
           add_dense(t, attended, x, (dense){{"attention.output.dense"}, .accumulates = true}) &&
           add_normalisation(t, x, x, "attention.output.LayerNorm") &&
           add_dense(t, x, expanded,
                     (dense){{"intermediate.dense"}, .activation = dnnl_eltwise_gelu_erf}) &&
           add_dense(t, expanded, x, (dense){{"output.dense"}, .accumulates = true}) &&
           add_normalisation(t, x, x, "output.LayerNorm");
}

static bool build(bert *network, const char *folder, uint64_t seed)
{
    transformer *t = &network->t;
    const model_size *size = &t->model.size;
    if (t->batch < 1 || t->batch > BERT_MAX_BATCH)
        return FAIL("the batch is %d, not between 1 and %d", t->batch, BERT_MAX_BATCH);
    TRY(transformer_open(t, &family, folder, seed));
    if (t->length < 1 || t->length > size->positions)
        return FAIL("a sentence has %d tokens, but the model takes 1 to %d", t->length,
                    size->positions);

    network->input = transformer_rows(t, size->width, INPUT);
    network->trunk = transformer_rows(t, size->width, TRUNK);
    TRY(network->input && network->trunk && create_key_limits(t) && read_embeddings(t) &&
        add_normalisation(t, network->input, network->trunk, "embeddings.LayerNorm"));
    for (int i = 0; i < size->layers; i++)
        TRY(add_layer(t, network->trunk, i));
    return transformer_finish(t);
}

bert *bert_create(dnnl_engine_t engine, const char *folder, int batch, int length,
                  dnnl_data_type_t type, uint64_t seed)
{
    bert *network = allocate(1, sizeof *network);
    if (!network)
        return NULL;
    network->t = (transformer){.engine = engine, .type = type, .batch = batch, .length = length};
    if (build(network, folder, seed))
        return network;
    bert_destroy(network);
    return NULL;
}

static bool look_up(const transformer *t, const int32_t *tokens, const int32_t *lengths,
                    float *rows)
{
    for (int i = 0; i < t->batch; i++) {
        if (lengths[i] < 0 || lengths[i] > t->length)
            return FAIL("sentence %d has %d tokens, not 0 to %d", i, lengths[i], t->length);
        for (int position = 0; position < lengths[i]; position++) {
            const size_t row = (size_t)i * t->length + position;
            TRY(transformer_look_up(t, tokens[row], position, rows + row * t->model.size.width));
        }
    }
    return true;
}

bool bert_set_input(bert *network, dnnl_stream_t stream, const int32_t *tokens,
                    const int32_t *lengths)
{
    const transformer *t = &network->t;
    float counts[BERT_MAX_BATCH];
    for (int i = 0; i < t->batch; i++)
        counts[i] = lengths[i];
    float *rows = allocate((size_t)t->batch * t->length, t->model.size.width * sizeof *rows);
    const bool set = rows && look_up(t, tokens, lengths, rows) &&
                     pipeline_write(t->line, stream, network->input, rows) &&
                     set_key_limits(t, stream, counts);
    free(rows);
    return set;
}

bool bert_run(const bert *network, dnnl_stream_t stream)
{
    return pipeline_run(network->t.line, stream);
}

bool bert_read_states(const bert *network, dnnl_stream_t stream, float *states)
{
    return pipeline_read(network->t.line, stream, network->trunk, states);
}

int bert_width(const bert *network)
{
    return network->t.model.size.width;
}

size_t bert_device_bytes(const bert *network)
{
    return pipeline_bytes(network->t.line);
}

void bert_destroy(bert *network)
{
    if (network)
        transformer_close(&network->t);
    free(network);
}

const char *bert_last_error(void)
{
    return failure_message();
}
