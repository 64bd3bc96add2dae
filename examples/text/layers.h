/* The layers that transformers are made of. Activations are matrices with a row for each token. */
#pragma once

#include "common/pipeline.h"
#include "text/checkpoint.h"

/* The pipeline's slots. Each branch adds its result into the trunk where that lies. */
enum { INPUT, TRUNK, NORMALISED, PROJECTED, ATTENDED, EXPANDED };

typedef struct {
    pipeline *line;
    dnnl_engine_t engine;
    dnnl_data_type_t type;
    checkpoint model;
    float *words, *positions; /* the embeddings, which the host looks up */
    int batch, length;
    dnnl_memory_t lengths;      /* how many keys each sequence has */
    char scope[48];             /* the start of the present layers' names in the checkpoint */
    dnnl_primitive_desc_t desc; /* of the layer being built */
} transformer;

enum { QUERIES, KEYS, VALUES, PROJECTIONS };

typedef struct {
    const char *names[PROJECTIONS]; /* the weights of several layers are stacked into one product */
    bool is_stored_transposed;      /* as inputs by outputs */
    bool accumulates;               /* adds to what the result holds */
    dnnl_alg_kind_t activation;
} dense;

/* Starts a network whose `engine`, `type` and `batch` are set. */
bool transformer_open(transformer *t, const model_family *family, const char *folder,
                      uint64_t seed);
/* Allocates the activations, and lets go of the checkpoint. */
bool transformer_finish(transformer *t);
void transformer_close(transformer *t);

/* Writes the sum of a token's embedding and its position's to `row`. */
bool transformer_look_up(const transformer *t, int32_t token, int position, float *row);

dnnl_memory_t transformer_rows(transformer *t, int width, int slot);
/* Describes rows as batch x heads x length x head size, which is how attention sees them. */
const_dnnl_memory_desc_t describe_heads(transformer *t, int heads, int length);
/* The queries, keys or values inside the rows in PROJECTED. */
dnnl_memory_t projected_heads(transformer *t, int part);

bool add_dense(transformer *t, dnnl_memory_t source, dnnl_memory_t result, dense layer);
/* A product with `weights`, which are outputs by inputs, and no bias. */
bool add_product(transformer *t, dnnl_memory_t source, dnnl_memory_t result, const float *weights);
bool add_normalisation(transformer *t, dnnl_memory_t source, dnnl_memory_t result,
                       const char *name);
/* The queries in PROJECTED see the first `lengths` keys. The result is the rows in ATTENDED. */
bool add_attention(transformer *t, dnnl_memory_t keys, dnnl_memory_t values);
