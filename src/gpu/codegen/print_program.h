/* Prints a program's nodes as C, in the functions that kernels/portable/epilogue.cl lists. */
#pragma once

#include "gpu/codegen/print_epilogue.h"

void pass_scalars(builder *b, const ir_program *program);
void print_program(builder *b, const epilogue *e, const epilogue_style *style);
