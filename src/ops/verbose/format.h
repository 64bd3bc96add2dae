/* An operation in the notation of oneDNN's verbose log, which its scripts and benchdnn read. */
#pragma once

#include "core/text.h"
#include "ops/operation.h"

/* Appends "propagation,tensors,attributes,settings,problem". */
void format_operation(text *out, const operation *op);
void format_attributes(text *out, const attributes *attr);
/* "aBcd8b" */
void format_layout(text *out, const tensor *t);
/* The mask of the axes whose length is not 1. */
int varying_axes(const tensor *t);
