#include "graph/terms/primitives.h"

term *term_primitive(const primitive_call *call, shape result, term *first, term *second)
{
    term_graph *g = first->graph;
    if (term_count(first) == 0 || (second && term_count(second) == 0))
        return term_fill(g, first->type, result, 0);
    primitive_call *kept = ALLOCATE(g, primitive_call, 1);
    *kept = *call;
    term t = {TERM_PRIMITIVE,     first->type, result, second ? 2 : 1, (term *[]){first, second},
              .p.primitive = kept};
    digest_add_text(&t.key, call->type->name);
    digest_add(&t.key, &call->settings, sizeof call->settings);
    return term_intern(g, &t);
}
