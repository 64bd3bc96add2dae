/* The element types of a model. There are more of them than steps know. */
#pragma once

#include "anydnn/anydnn_model.h"
#include "core/dtype.h"

typedef anydnn_type_t element_type;

typedef struct {
    const char *name;
    int bits;     /* in a caller's tensor */
    dtype stored; /* inside a model, where it may be wider */
    bool is_signed;
} type_facts;

/* Null for a number that names no type. */
const type_facts *facts_of(element_type type);
dtype stored_type(element_type type);
/* Integers and bool. */
bool type_is_whole(element_type type);
/* Whether a caller's tensor has other bytes than the stored type would. */
bool type_is_packed(element_type type);
int64_t bytes_of(element_type type, int64_t count);
/* Element number `index` of a stored tensor. */
double stored_value(element_type type, const void *elements, int64_t index);

/* Of a whole type. */
double lowest_of(element_type type);
double highest_of(element_type type);
