#include "graph/onednn/operators/sliding.h"

void set_sliding(primitive_call *p, const window_axis *window, const shape *images,
                 const term *results)
{
    shape expected = *images;
    expected.dims[1] = dim(results, 1);
    for (int i = 0; i < images->rank - 2; i++) {
        const window_axis *w = &window[i];
        expected.dims[2 + i] = window_positions(results->graph, w, images->dims[2 + i]);
        p->settings.kernel[i] = p->type->kind == dnnl_pooling ? w->kernel : 0;
        p->settings.strides[i] = w->stride;
        p->settings.dilations[i] = w->dilation - 1;
        p->settings.padding_l[i] = w->before;
        p->settings.padding_r[i] = w->after;
    }
    expect_shape(results, "the tensor of window positions, with its channels first,", &expected);
}
