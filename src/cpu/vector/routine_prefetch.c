/* Memory would idle while a routine works on a tile, so its passes share out the fetching of the
 * next one. */
#include "core/integers.h"
#include "cpu/vector/routine.h"

enum { MOST_PARTS = 4 };

static bool is_stream(const routine *r, const instruction *i)
{
    return (i->op == IR_LOAD || i->op == IR_STORE) && i->view.strides[r->column_axis] == 1 &&
           (i->view.strides[r->row_axis] != 0 || r->dims[r->row_axis] == 1);
}

void assign_prefetches(routine *r)
{
    bool fills_tile[IR_MAX_NODES] = {0};
    int streams[IR_MAX_NODES], passes[IR_MAX_NODES], stream_count = 0, pass_count = 0;
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        const bool is_chained = i->op == IR_STORE && i->view.type == dnnl_f32;
        if (is_stream(r, i) && !(is_chained && r->streams))
            streams[stream_count++] = n;
        for (int j = 0; j < i->operand_count; j++)
            fills_tile[n] |= fills_tile[i->operands[j]];
        if (fills_tile[n] && (i->op != IR_STORE || (is_chained && !r->ends_in_place)))
            passes[pass_count++] = n;
        fills_tile[n] = i->op != IR_REDUCE && (fills_tile[n] || is_stream(r, i));
    }
    /* With too few passes, the first streams are left to the processor. */
    const int parts = stream_count ? (int)min64(max64(pass_count / stream_count, 1), MOST_PARTS) : 0;
    for (int pass = 0; pass < pass_count && pass < parts * stream_count; pass++) {
        instruction *i = &r->code[passes[pass]];
        i->ahead.stream = streams[stream_count - 1 - pass / parts];
        i->ahead.part = pass % parts;
        i->ahead.parts = parts;
    }
}
