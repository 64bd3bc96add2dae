/* D = alpha * op(A) * op(B) + beta * C for each batch, in column-major order. It runs at once, on
 * the mock's memory. */
#include "backend.h"
#include "support/elements.h"

#include <string.h>

static dnnl_data_type_t narrow_type(hip_enum type)
{
    return type == rocblas_datatype_f32_r   ? dnnl_f32
           : type == rocblas_datatype_f16_r ? dnnl_f16
                                            : dnnl_bf16;
}

static double load(hip_enum type, const void *where)
{
    return type == rocblas_datatype_f64_r ? *(const double *)where
                                          : element_load(narrow_type(type), where);
}

/* Sums of the narrow types are f32 before they are stored. */
static void store(hip_enum type, void *where, double sum)
{
    if (type == rocblas_datatype_f64_r)
        *(double *)where = sum;
    else
        element_store(narrow_type(type), where, element_round(narrow_type(type), (float)sum));
}

static void *address(const gemm_operand *o, int64_t batch, int64_t row, int64_t column)
{
    const int size = o->type == rocblas_datatype_f64_r ? 8 : element_size(narrow_type(o->type));
    const int64_t inside = o->is_transposed ? column + row * o->leading : row + column * o->leading;
    return (char *)o->elements + (batch * o->stride + inside) * size;
}

static double element(const gemm_operand *o, int64_t batch, int64_t row, int64_t column)
{
    return load(o->type, address(o, batch, row, column));
}

bool gemm_run(session *s, const gemm_call *g)
{
    (void)s;
    const double alpha = load(g->compute_type, g->alpha), beta = load(g->compute_type, g->beta);
    memset(g->workspace, 0xff, g->workspace_size);
    for (int batch = 0; batch < g->batches; batch++)
        for (int column = 0; column < g->n; column++)
            for (int row = 0; row < g->m; row++) {
                double sum = 0;
                for (int i = 0; i < g->k; i++)
                    sum += element(&g->a, batch, row, i) * element(&g->b, batch, i, column);
                const double old = beta == 0 ? 0 : beta * element(&g->c, batch, row, column);
                store(g->c.type, address(&g->c, batch, row, column), alpha * sum + old);
            }
    return true;
}

void gemm_release(session *s)
{
    (void)s;
}
