/* Prints an epilogue as straight-line code for kernels/portable/epilogue.cl, which describes it. */
#pragma once

#include "gpu/codegen/builder.h"

typedef struct {
    int axis, width; /* a work-item handles `width` neighbours along `axis` at once */
    bool has_integer_inputs;
    bool reduces;
    int kept_rank; /* the axes from here on are the reduced ones */
    /* The views that the kernel loads apart from the others, or in its own way. */
    bool is_special[MAX_VIEWS];
    /* Unless null: for each view, the bit of store_results()'s `parts` that has it written. */
    const uint8_t *part_of_view;
    /* Unless 0, sub-groups of this size share each pack of lanes, and move it as one block. */
    int sub_group_size;
} epilogue_style;

/* The work-items that share a pack, and the elements in it. */
int count_sharers(const epilogue_style *style);
int pack_length(const epilogue_style *style);

void print_epilogue(builder *b, const epilogue *e, const epilogue_style *style);

/* The lanes that fill 16 bytes of the largest type that is read or written at every index. */
int natural_width(const epilogue *e);
/* Whether load_operands() fills in anything for the view. */
bool is_read_in_lanes(const epilogue *e, int index);
/* Whether the view has an element of its own for every index. */
bool is_full_size(const epilogue *e, const view *v);
/* Defines NAME as the view's member of `operands` and `results`, with NAME_lanes and NAME_index. */
void name_view(builder *b, const char *name, int index);
