/* What an operator's function works with: it takes the terms of a node's inputs, and makes those of
 * its outputs. */
#pragma once

#include "graph/onnx/node.h"
#include "graph/terms/anchors.h"
#include "graph/terms/evaluate.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

/* The lists of inputs and of outputs have at least this many entries. */
enum { MOST_NAMED_PORTS = 16 };

struct call {
    term_graph *graph;
    const node *node;
    int variant, opset;
    int count;         /* of inputs */
    term **in;         /* null where one is left out */
    term **out;        /* each is then cast to the type that the node declares */
    bool is_only_user; /* of input 0 */
    term *seed;        /* differs from run to run */
    int position;      /* of the node in the model */
};

typedef struct {
    int64_t count;
    const int64_t *at;
} integer_list;

bool has_attribute(const call *c, const char *name);
/* Null if there is none. */
term *tensor_attribute(const call *c, const char *name);
int64_t integer_attribute(const call *c, const char *name, int64_t otherwise);
double real_attribute(const call *c, const char *name, double otherwise);
const char *text_attribute(const call *c, const char *name, const char *otherwise);
/* The position of an attribute's text among `choices`, of which the first is the default. */
int choice_attribute(const call *c, const char *name, const char *const *choices);
#define CHOICE(c, name, ...) choice_attribute(c, name, (const char *const[]){__VA_ARGS__, NULL})

/* What older opsets have as an attribute and later ones as input `index`, which may be negative.
 * Null, or an empty list, if there is neither. */
term *attribute_or_input(const call *c, const char *name, int index);
integer_list integers_of(const call *c, const char *name, int index);
/* Of a tensor that must have one element. */
term *only_element(term *t);
int64_t only_integer(term *t);
shape shape_from(const call *c, integer_list dims);
term *integer_vector(term_graph *g, const int64_t *values, int64_t count);
/* f32, or f64 if `like` is. */
term *real_table(const term *like, shape s, const double *values);

/* Their axes go through checked_axis(). */
int axis_attribute(const call *c, int64_t otherwise);
int mask_of_axes(const call *c, integer_list axes, int rank);

void require_rank(const term *t, const char *what, int least, int most);
/* Makes negative indices count from the end. One that is then outside `length` is an error. */
term *checked_indices(const call *c, term *indices, int64_t length, bool may_be_negative);
element_type output_type(const call *c, int index);
bool wants_output(const call *c, int index);

/* From a caller's row-major elements. */
term *term_of_bytes(term_graph *g, element_type type, shape s, const void *bytes,
                    const digest *key);
