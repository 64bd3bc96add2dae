/* The small pieces that options and descriptors are made of. Names match in any letter case. */
#pragma once

#include "error.h"

#include <stdint.h>

enum { MAX_WORD = 4096, MAX_FIELDS = 128 };

typedef struct {
    int count;
    const char *at[MAX_FIELDS]; /* "" past the count */
    char text[MAX_WORD];
} fields;

/* Splits `text` at each `separator`, into at least one field and at most `most`. */
bool split(const char *text, char separator, int most, fields *out);

bool same_word(const char *a, const char *b);

/* For options' names, where '_' and '-' match too. */
bool same_name(const char *a, const char *b);

/* What follows `prefix` in `text`, or NULL if it starts otherwise. */
const char *after_prefix(const char *text, const char *prefix);

/* These leave `*out` as it is when `text` is empty. */
bool parse_integer(const char *text, int64_t least, int64_t most, int64_t *out);
bool parse_mask(const char *text, int *out); /* a bit for each dimension */
bool parse_real(const char *text, float *out);
bool parse_extended_real(const char *text, float *out); /* which may be infinite, as a bound is */
bool parse_type(const char *text, dnnl_data_type_t *out);

bool is_integer(dnnl_data_type_t type);

/* Finds `name`, with or without its family's prefix: "relu" or "eltwise_relu". */
dnnl_alg_kind_t find_algorithm(const char *name, dnnl_alg_kind_t first, dnnl_alg_kind_t last);
dnnl_alg_kind_t find_eltwise_algorithm(const char *name);
dnnl_alg_kind_t find_binary_algorithm(const char *name);

typedef struct {
    const char *name;
    int value;
} choice;

/* The default is false. */
bool parse_truth(const char *text, int *out);

/* `choices` ends with a null name. Its first entry is the default. */
bool parse_choice(const char *text, const char *what, const choice *choices, int *out);
