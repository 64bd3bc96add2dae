#include "cpu/jit/microkernel.h"

#include "core/heap.h"
#include "core/integers.h"
#include "cpu/jit/microkernel_code.h"

uop begin_epilogue(loop_body *b, const kernel_set *k, const microkernel_request *request)
{
    *b = (loop_body){k->lanes};
    const pointer_facts of_sums = {ALONG_ROWS | ALONG_COLUMNS, .has_room = true};
    body_add_pointer(b, request->ending.adds ? of_sums : (pointer_facts){0});
    uop sum = body_accumulator(b, 0);
    if (request->ending.adds) {
        const uop addend = body_load(b, (body_memory){ADDEND, dnnl_f32});
        sum = request->format >= WORD_2_S16 ? body_add_integers(b, sum, addend)
                                            : body_formula(b, IR_add, (uop[3]){sum, addend});
    }
    return request->ending.converts ? body_integers_to_floats(b, sum) : sum;
}

/* With fewer than eight sums, a tile would wait for the latency of FMA. */
static int choose_height(const kernel_set *k, const microkernel_request *request)
{
    const bool is_narrow = request->columns && request->columns <= k->kernel_columns - k->lanes;
    return request->has_one_row ? 1 : is_narrow && k->generates_code ? TALLEST_TILE : KERNEL_ROWS;
}

static microkernel_form form_of(const kernel_set *k, const microkernel_request *request, int height)
{
    const int vectors = k->kernel_columns / k->lanes;
    const int rest = (int)(request->columns % k->kernel_columns);
    microkernel_form form = {request->format, k->has_vnni, request->is_summed, height, vectors};
    form.tail = rest % k->lanes;
    form.b_pitch = request->b_pitch;
    form.has_one_panel = request->columns && request->columns <= k->kernel_columns;
    form.widths = request->columns ? (request->columns >= k->kernel_columns) << WHOLE_PANELS |
                                         (rest > 0) << ceil_div(rest, k->lanes)
                                   : (2 << vectors) - 1;
    return form;
}

status microkernel_create(const kernel_set *k, const microkernel_request *request,
                          const loop_body *body, microkernel *out, machine_code **owned)
{
    *out = (microkernel){.multiply = k->multiply,
                         request->format,
                         request->ending,
                         choose_height(k, request),
                         k->kernel_columns,
                         k->lanes};
    *owned = NULL;
    if (!k->generates_code)
        return dnnl_success;
    NEW(loop_body, storing);
    microkernel_form form = form_of(k, request, out->height);
    if (!body) {
        const uop sum = begin_epilogue(storing, k, request);
        body_add_pointer(storing, (pointer_facts){ALONG_ROWS | ALONG_COLUMNS, .has_room = true});
        body_store(storing, (body_memory){SUMS, dnnl_f32}, sum);
        form.tail = form.b_pitch ? form.tail : 0;
    }
    TRY(generate_microkernel(form, body ? body : storing, owned));
    out->code = *owned;
    return dnnl_success;
}

static void run_panels(const microkernel *m, int width, brgemm_args *p, tile_walk walk)
{
    typedef void function(brgemm_args *);
    p->walk = walk;
    ((function *)m->code->functions[width])(p);
}

/* `walk` has the rows, and the first column. */
static void run_tiles(const microkernel *m, brgemm_args *p, tile_walk walk, int columns)
{
    if (!m->code) {
        for (p->walk = walk; p->walk.tiles--; p->walk.row += walk.height)
            m->multiply(m->format, m->ending, p, columns);
        return;
    }
    const int rest = columns & (m->panel - 1);
    walk.panels = columns / m->panel;
    if (walk.panels)
        run_panels(m, WHOLE_PANELS, p, walk);
    walk.column += columns - rest;
    walk.b += walk.panels * p->panel_stride;
    walk.ahead += walk.panels * p->ahead.pitch;
    walk.panels = 1;
    if (rest)
        run_panels(m, (rest + m->lanes - 1) / m->lanes, p, walk);
}

/* Tiles have nearly equal heights, since one with few rows is bound by the latency of FMA. */
void microkernel_run(const microkernel *m, brgemm_args *p, extent size)
{
    const int tiles = (size.rows + m->height - 1) / m->height;
    const int height = size.rows / tiles, taller = size.rows % tiles;
    if (taller)
        run_tiles(m, p, (tile_walk){0, height + 1, taller, p->b, p->ahead.start}, size.columns);
    run_tiles(m, p,
              (tile_walk){taller * (height + 1), height, tiles - taller, p->b,
                          p->ahead.start + taller * p->ahead_per_tile},
              size.columns);
    p->ahead.start += tiles * p->ahead_per_tile;
}

void microkernel_finish(const microkernel *m, brgemm_args *p, extent size, int column,
                        const float *sums)
{
    for (int row = 0; row < size.rows; row += m->height)
        run_tiles(m, p,
                  (tile_walk){row, min64(m->height, size.rows - row), 1, sums + row * m->panel,
                              .column = column},
                  size.columns);
}
