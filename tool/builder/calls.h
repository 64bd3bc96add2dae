/* What the builder's files share. The macros expect `api`, `r` and `out` in scope. */
#pragma once

#include "builder/builder.h"

#define ARG(name) r->layout(r->owner, DNNL_ARG_##name)
#define CREATE(function, ...) api->function(out, r->engine, __VA_ARGS__, r->attributes)
#define WINDOW r->window.strides, r->window.dilations, r->window.before, r->window.after
#define POOLING_WINDOW \
    r->window.strides, r->window.kernel, r->window.dilations, r->window.before, r->window.after

dnnl_status_t build_backward(const creators *api, const recipe *r, dnnl_primitive_desc_t *out);
dnnl_status_t build_rnn(const creators *api, const recipe *r, dnnl_primitive_desc_t *out);
