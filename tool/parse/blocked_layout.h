#pragma once

#include "parse/layout.h"
#include "parse/tag.h"

/* The API makes blocks only from the tags of its enum. Any other layout is made from a tag with
 * the same blocks, by moving dimensions and dropping some of size 1: Ba4b comes from Ab4a. */
bool blocked_layout_create(const shape *s, dnnl_data_type_t type, const blocking *wanted,
                           dnnl_memory_desc_t *out);
