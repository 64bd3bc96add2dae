#include "text/gpt2.h"

#include "common/failure.h"
#include "text/attention.h"

#include <stdio.h>
#include <stdlib.h>

static const model_family family = {
    .model_type = "gpt2",
    .prefix = "transformer.",
    .layers = "n_layer",
    .heads = "n_head",
    .width = "n_embd",
    .inner = "n_inner",
    .positions = "n_positions",
    .epsilon = "layer_norm_epsilon",
    .activation_key = "activation_function",
    .activation = "gelu_new",
};

/* One layer's keys, or its values. */
typedef struct {
    const gpt2 *network;
    dnnl_memory_t newest, all;
} cache;

struct gpt2 {
    transformer t;
    int capacity, position;
    dnnl_memory_t trunk, logits;
    cache *caches;       /* two for each layer */
    float *row, *scores; /* the host's copies of the input and the logits */
};

/* Copies the newest keys or values to their place. That place is an offset in a descriptor, so each
 * has a primitive of its own, but all share one kernel. */
static bool remember(void *context, dnnl_stream_t stream)
{
    const cache *c = context;
    dnnl_engine_t engine = c->network->t.engine;
    const dnnl_dims_t offsets = {0, 0, c->network->position, 0};
    const shape one_token = shape_of(c->newest);
    void *handle;
    dnnl_memory_desc_t desc = NULL;
    dnnl_memory_t place = NULL;
    const bool queued =
        OK(dnnl_memory_desc_create_submemory(&desc, desc_of(c->all), one_token.dims, offsets)) &&
        OK(dnnl_memory_get_data_handle(c->all, &handle)) &&
        OK(dnnl_memory_create(&place, desc, engine, handle)) &&
        queue_copy(stream, c->newest, place);
    dnnl_memory_destroy(place);
    dnnl_memory_desc_destroy(desc);
    return queued;
}

static bool add_cache(gpt2 *network, cache *c, int part)
{
    transformer *t = &network->t;
    const_dnnl_memory_desc_t all = describe_heads(t, t->model.size.heads, network->capacity);
    TRY(all);
    *c = (cache){network, projected_heads(t, part), pipeline_buffer(t->line, all)};
    return c->newest && c->all && pipeline_append_call(t->line, remember, c);
}

/* The one query is the text's last, so the count of keys is all the causal mask that it needs. */
static bool add_layer(gpt2 *network, dnnl_memory_t normalised, int index)
{
    transformer *t = &network->t;
    const model_size *size = &t->model.size;
    cache *keys = &network->caches[2 * index], *values = keys + 1;
    dnnl_memory_t x = network->trunk;
    dnnl_memory_t projected = transformer_rows(t, PROJECTIONS * size->width, PROJECTED);
    dnnl_memory_t attended = transformer_rows(t, size->width, ATTENDED);
    dnnl_memory_t expanded = transformer_rows(t, size->inner, EXPANDED);
    const dense project = {{"attn.c_attn"}, .is_stored_transposed = true};
    const dense mix = {{"attn.c_proj"}, .is_stored_transposed = true, .accumulates = true};
    const dense expand = {
        {"mlp.c_fc"}, .is_stored_transposed = true, .activation = dnnl_eltwise_gelu_tanh};
    const dense narrow = {{"mlp.c_proj"}, .is_stored_transposed = true, .accumulates = true};

    snprintf(t->scope, sizeof t->scope, "h.%d.", index);
    TRY(projected && attended && expanded);
    TRY(add_normalisation(t, x, normalised, "ln_1") &&
        add_dense(t, normalised, projected, project));
    TRY(add_cache(network, keys, KEYS) && add_cache(network, values, VALUES));
    TRY(add_attention(t, keys->all, values->all) && add_dense(t, attended, x, mix));
    return add_normalisation(t, x, normalised, "ln_2") &&
           add_dense(t, normalised, expanded, expand) && add_dense(t, expanded, x, narrow);
}

/* The words' embeddings also weigh the last state into f32 logits. */
static bool add_head(gpt2 *network, dnnl_memory_t normalised)
{
    transformer *t = &network->t;
    const shape dims = {2, {1, t->model.size.vocabulary}};
    const_dnnl_memory_desc_t desc = pipeline_describe(t->line, &dims, dnnl_f32, dnnl_ab);
    network->logits = desc ? pipeline_buffer(t->line, desc) : NULL;
    t->scope[0] = '\0';
    return network->logits && add_normalisation(t, network->trunk, normalised, "ln_f") &&
           add_product(t, normalised, network->logits, t->words);
}

static bool build(gpt2 *network, const char *folder, uint64_t seed)
{
    transformer *t = &network->t;
    const model_size *size = &t->model.size;
    TRY(transformer_open(t, &family, folder, seed) && create_key_limits(t));
    if (network->capacity < 1 || network->capacity > size->positions)
        return FAIL("the text needs %d positions, but the model takes 1 to %d", network->capacity,
                    size->positions);

    t->words = checkpoint_table(&t->model, "wte.weight", size->vocabulary);
    t->positions = checkpoint_table(&t->model, "wpe.weight", size->positions);
    network->caches = allocate(2 * size->layers, sizeof *network->caches);
    network->row = allocate(size->width, sizeof *network->row);
    network->scores = allocate(size->vocabulary, sizeof *network->scores);
    network->trunk = transformer_rows(t, size->width, TRUNK);
    dnnl_memory_t normalised = transformer_rows(t, size->width, NORMALISED);
    TRY(t->words && t->positions && network->caches && network->row && network->scores &&
        network->trunk && normalised);
    for (int i = 0; i < size->layers; i++)
        TRY(add_layer(network, normalised, i));
    return add_head(network, normalised) && transformer_finish(t);
}

gpt2 *gpt2_create(dnnl_engine_t engine, const char *folder, int capacity, dnnl_data_type_t type,
                  uint64_t seed)
{
    gpt2 *network = allocate(1, sizeof *network);
    if (!network)
        return NULL;
    *network = (gpt2){{.engine = engine, .type = type, .batch = 1, .length = 1}, capacity};
    if (build(network, folder, seed))
        return network;
    gpt2_destroy(network);
    return NULL;
}

bool gpt2_step(gpt2 *network, dnnl_stream_t stream, int32_t token, int32_t *likeliest)
{
    const transformer *t = &network->t;
    if (network->position == network->capacity)
        return FAIL("the cache is full at %d tokens", network->capacity);
    const float keys = network->position + 1;
    TRY(transformer_look_up(t, token, network->position, network->row) &&
        pipeline_write(t->line, stream, network->trunk, network->row) &&
        set_key_limits(t, stream, &keys) && pipeline_run(t->line, stream) &&
        pipeline_read(t->line, stream, network->logits, network->scores));
    network->position++;

    *likeliest = 0;
    for (int32_t word = 1; word < t->model.size.vocabulary; word++)
        if (network->scores[word] > network->scores[*likeliest])
            *likeliest = word;
    return true;
}

void gpt2_destroy(gpt2 *network)
{
    if (!network)
        return;
    transformer_close(&network->t);
    free(network->caches);
    free(network->row);
    free(network->scores);
    free(network);
}
