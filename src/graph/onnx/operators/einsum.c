/* Einstein sums, as products of one pair of operands after another. */
#include "graph/onnx/operators/product.h"

#include <ctype.h>
#include <string.h>

/* A tensor of an Einsum, with a label for each axis. Those of an ellipsis count from its end. */
typedef struct {
    term *term;
    char labels[MAX_AXES + 1];
} labelled;

static int axis_of(const labelled *x, char label)
{
    const char *at = strchr(x->labels, label);
    return at ? (int)(at - x->labels) : -1;
}

/* Reads up to a comma or an arrow, and returns where it stopped. */
static const char *read_labels(const call *c, const char *text, int hidden, char *labels)
{
    int count = 0;
    for (; *text && *text != ',' && *text != '-'; text++) {
        const bool is_ellipsis = strncmp(text, "...", 3) == 0;
        const int added = is_ellipsis ? hidden : *text != ' ';
        if (added < 0 || count + added > MAX_AXES ||
            (added && !is_ellipsis && !isalpha((unsigned char)*text)))
            refuse(c->graph, "the equation does not fit the inputs");
        for (int i = added; i > 0; i--)
            labels[count++] = (char)(is_ellipsis ? i : *text);
        text += is_ellipsis ? 2 : 0;
    }
    labels[count] = 0;
    return text;
}

/* Gives `x` the axes of `labels`. One that it lacks has length 1, and a repeated one is a diagonal.
 */
static labelled arranged(labelled x, const char *labels)
{
    const index_map old = map_row_major(x.term->shape);
    index_map m = {{(int)strlen(labels)}};
    for (int i = 0; i < m.shape.rank; i++) {
        const int first = axis_of(&x, labels[i]);
        m.shape.dims[i] = first < 0 ? 1 : dim(x.term, first);
        for (int axis = 0; axis < old.shape.rank; axis++) {
            if (x.labels[axis] == labels[i] && dim(x.term, axis) != m.shape.dims[i])
                refuse(x.term->graph, "the axes of a diagonal differ in length");
            m.strides[i] += x.labels[axis] == labels[i] ? old.strides[axis] : 0;
        }
    }
    labelled result = {term_strided(x.term, m)};
    memcpy(result.labels, labels, m.shape.rank);
    return result;
}

static void append_label(const call *c, char *labels, char label)
{
    if (strchr(labels, label))
        return;
    if (strlen(labels) == MAX_AXES)
        terms_fail(c->graph, decline("it takes a tensor of more than %d axes", MAX_AXES));
    labels[strlen(labels)] = label;
}

/* Takes diagonals, and sums over the labels that are not among `kept`. */
static labelled reduced(const call *c, labelled x, const char *kept)
{
    char labels[MAX_AXES + 1] = "";
    int count = 0;
    for (int is_summed = 0; is_summed < 2; is_summed++) {
        count = (int)strlen(labels);
        for (const char *label = x.labels; *label; label++)
            if ((strchr(kept, *label) == NULL) == is_summed)
                append_label(c, labels, *label);
    }
    x = arranged(x, labels);
    x.term = term_reduce(REDUCE_SUM, x.term, axes_from(x.term, count));
    x.term = term_regroup(x.term, count, x.term->shape.rank, (shape){0});
    x.labels[count] = 0;
    return x;
}

/* Every label of one that is not among `kept` is also in the other. */
static labelled contracted(const call *c, labelled a, labelled b, const char *kept)
{
    enum { BATCH, ROWS, COLUMNS, SUMMED, ROLES };
    char labels[MAX_AXES + 1] = "";
    int ends[ROLES];
    for (int role = BATCH; role < ROLES; role++) {
        for (const char *label = role == COLUMNS ? b.labels : a.labels; *label; label++) {
            const int own = axis_of(&a, *label) < 0   ? COLUMNS
                            : axis_of(&b, *label) < 0 ? ROWS
                                                      : BATCH;
            if (role == (strchr(kept, *label) ? own : SUMMED))
                append_label(c, labels, *label);
        }
        ends[role] = (int)strlen(labels);
    }
    term *x[] = {arranged(a, labels).term, arranged(b, labels).term};
    shape s = broadcast_shapes(c->graph, &x[0]->shape, &x[1]->shape);
    for (int i = 0; i < 2; i++) {
        shape own = x[i]->shape;
        memcpy(own.dims + ends[COLUMNS], s.dims + ends[COLUMNS],
               (s.rank - ends[COLUMNS]) * sizeof(int64_t));
        x[i] = term_regroup(term_broadcast(x[i], own), ends[BATCH], s.rank,
                            SHAPE(shape_span(&own, ends[BATCH], ends[COLUMNS]),
                                  shape_span(&s, ends[COLUMNS], s.rank)));
    }
    s.rank = ends[COLUMNS];
    labelled result = {
        term_reshape(term_product(x[0], term_move_axis(x[1], ends[BATCH], ends[BATCH] + 1)), s)};
    memcpy(result.labels, labels, s.rank);
    return result;
}

enum { LABELS = 128 };

static void list_used(const int uses[LABELS], char list[LABELS])
{
    for (int label = 1; label < LABELS; label++)
        if (uses[label])
            *list++ = (char)label;
    *list = 0;
}

static void count_uses(int uses[LABELS], const char *labels, int change)
{
    for (; *labels; labels++)
        uses[(unsigned char)*labels] += change;
}

void einsum(call *c)
{
    labelled *x = ALLOCATE(c->graph, labelled, c->count);
    const char *text = text_attribute(c, "equation", "");
    int uses[LABELS] = {0}, hidden = 0;
    for (int i = 0; i < c->count; i++) {
        x[i].term = c->in[i];
        read_labels(c, text, 0, x[i].labels);
        text = read_labels(c, text, c->in[i]->shape.rank - (int)strlen(x[i].labels), x[i].labels);
        if ((int)strlen(x[i].labels) != c->in[i]->shape.rank ||
            (*text == ',') != (i + 1 < c->count))
            refuse(c->graph, "the equation does not fit input %d", i);
        text += *text == ',';
        count_uses(uses, x[i].labels, 1);
    }
    char result[MAX_AXES + 1] = "", kept[LABELS];
    while (hidden < MAX_AXES && uses[hidden + 1])
        hidden++;
    read_labels(c, strncmp(text, "->", 2) == 0 ? text + 2 : "...", hidden, result);
    for (int label = 'A'; label < LABELS && !*text; label++)
        if (uses[label] == 1)
            append_label(c, result, (char)label);
    count_uses(uses, result, 1);
    for (int i = 0; i < c->count; i++) {
        count_uses(uses, x[i].labels, -1);
        count_uses(uses, i ? x[0].labels : "", 1);
        list_used(uses, kept);
        x[i] = reduced(c, x[i], kept);
        count_uses(uses, i ? x[0].labels : "", -1);
        list_used(uses, kept);
        x[0] = i ? contracted(c, x[0], x[i], kept) : x[0];
    }
    c->out[0] = arranged(x[0], result).term;
}
