/* The layers that transformers are made of. Activations are matrices with a row for each token. */
#pragma once

#include "common/pipeline.h"
#include "text/checkpoint.h"

enum { QUERIES, KEYS, VALUES, PROJECTIONS };

/* The pipeline's slots. Each branch adds its result into the trunk where that lies. Projections
 * that are not stacked take one each. */
enum { INPUT, TRUNK, NORMALISED, PROJECTED, ATTENDED = PROJECTED + PROJECTIONS, EXPANDED };

typedef struct {
    pipeline *line;
    dnnl_engine_t engine;
    dnnl_data_type_t type;
    checkpoint model;
    float *words, *positions; /* the embeddings, which the host looks up */
    int batch, length;
    dnnl_memory_t key_limits;   /* tells attention how many keys each sequence has */
    char scope[48];             /* the start of the present layers' names in the checkpoint */
    dnnl_primitive_desc_t desc; /* of the layer being built */
} transformer;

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

/* Where the next layer's primitive descriptor goes. */
dnnl_primitive_desc_t *next_desc(transformer *t);
/* A NULL `desc` stands for a failure, which is passed on. */
dnnl_memory_t in_slot(transformer *t, const_dnnl_memory_desc_t desc, int slot);

dnnl_memory_t transformer_rows(transformer *t, int width, int slot);
shape shape_of_heads(const transformer *t, int heads, int length);
/* Describes rows as batch x heads x length x head size, which is how attention sees them. */
const_dnnl_memory_desc_t describe_heads(transformer *t, int heads, int length);

bool add_dense(transformer *t, dnnl_memory_t source, dnnl_memory_t result, dense layer);
/* A product with `weights`, which are outputs by inputs, and no bias. */
bool add_product(transformer *t, dnnl_memory_t source, dnnl_memory_t result, const float *weights);
bool add_normalisation(transformer *t, dnnl_memory_t source, dnnl_memory_t result,
                       const char *name);
