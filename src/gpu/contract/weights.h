/* The operands of tiled products, whose weights may be quantised. */
#pragma once

#include "gpu/contract/tiling.h"

enum { CHUNK_BYTES = 16 };

/* Declines a quantised step that no kernel unpacks. */
status check_quantized_step(const planner *p, const step *s);

/* As pass_gathered_operands(), and includes weights.cl. Quantised weights have a width of 1. */
void pass_portable_operands(builder *b, const step *s, int a_width, int b_width);
/* As pass_gathered_operands(), in chunks of 16 bytes. Quantised weights add weight_chunks.cl. */
void pass_chunked_operands(builder *b, const step *s);
/* Declines a quantised step whose weights weight_chunks.cl cannot read. */
status check_weight_chunks(const planner *p, const step *s);
/* Includes weight_groups.cl, for a quantised step. */
void pass_weight_groups(builder *b, const contract_step *c);
