#include "cpu/vector/tile/tile_product.h"

#include "core/integers.h"

#include <string.h>

enum { FEW_ROWS = 4, ROWS_AT_ONCE = 4 * KERNEL_ROWS };

status create_tile_products(const kernel_set *k, vector_task *owner, tile_products *out)
{
    out->kernels = *k;
    TRY(microkernel_create(k, &(microkernel_request){WORD_F32}, NULL, &out->storing, owner->code));
    return microkernel_create(k, &(microkernel_request){WORD_F32, .ending.adds = true}, NULL,
                              &out->adding, owner->code + 1);
}

operand_b prepare_operand_b(const tile_products *products, patch source, extent size, int rows,
                            float *room)
{
    const kernel_set *k = &products->kernels;
    if (rows <= FEW_ROWS && (source.down == 1 || source.across == 1))
        return (operand_b){products, source, size};
    for (int column = 0; column < size.columns; column += k->kernel_columns) {
        const patch panel = patch_from(source, 0, column);
        k->load(&panel, (extent){size.rows, (int)min64(k->kernel_columns, size.columns - column)},
                room + column * size.rows, k->kernel_columns);
    }
    return (operand_b){products, source, size, room, size.rows * k->kernel_columns};
}

static void add_one_row(const float *a, const operand_b *b, float *out)
{
    if (b->source.across == 1) {
        /* Summed apart, so that `out` is rounded once for each block. */
        float sums[MOST_COLUMNS];
        memset(sums, 0, sizeof *sums * round_up(b->size.columns, MAX_LANES));
        b->products->kernels.add_scaled_rows(a, &b->source, b->size, sums);
#pragma omp simd
        for (int i = 0; i < b->size.columns; i++)
            out[i] += sums[i];
        return;
    }
    const int lanes = b->products->kernels.lanes;
    for (int column = 0; column < b->size.columns; column += lanes) {
        float sums[MAX_LANES];
        const patch columns = patch_from(b->source, 0, column);
        b->products->kernels.dot(a, &columns, (extent){b->size.rows, b->size.columns - column},
                                 sums);
#pragma omp simd
        for (int i = 0; i < lanes; i++)
            out[column + i] += sums[i];
    }
}

static void multiply_panels(tile_ref a, int rows, const operand_b *b, bool adds, float *out,
                            int pitch)
{
    int numbers[ROWS_AT_ONCE];
    int64_t offsets[ROWS_AT_ONCE + TALLEST_TILE];
    for (int i = 0; i < COUNT(offsets); i++)
        offsets[i] = i * a.pitch * (int64_t)sizeof(float);
    for (int i = 0; i < ROWS_AT_ONCE; i++)
        numbers[i] = i;
    const segment all = {.k_size = b->size.rows};
    brgemm_args p = {NULL, offsets,  numbers,         b->panels, b->panel_stride,
                     &all, &all + 1, {(uintptr_t)out}};
    for (int row = 0, parts = (int)ceil_div(rows, ROWS_AT_ONCE), count; parts; row += count) {
        count = (rows - row) / parts--;
        p.a = (const char *)(a.at + row * a.pitch);
        p.pointers[ADDEND] = p.pointers[SUMS] = pointer_to(out + row * pitch, pitch);
        microkernel_run(adds ? &b->products->adding : &b->products->storing, &p,
                        (extent){count, b->size.columns});
    }
}

void tile_product(tile_ref a, int rows, const operand_b *b, bool adds, float *out, int pitch)
{
    if (b->panels) {
        multiply_panels(a, rows, b, adds, out, pitch);
        return;
    }
    if (!adds)
        memset(out, 0, sizeof *out * rows * pitch);
    for (int row = 0; row < rows; row++)
        add_one_row(a.at + row * a.pitch, b, out + row * pitch);
}
