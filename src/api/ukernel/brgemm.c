#include "runtime/ukernel/brgemm.h"

#include "core/thread_state.h"
#include "oneapi/dnnl/dnnl_ukernel.h"

#include <stdlib.h>

static status describe(tensor *out, int64_t rows, int64_t columns, int64_t pitch, dtype type)
{
    if (rows < 1 || columns < 1 || pitch < columns)
        return invalid("brgemm: a matrix cannot be %" PRId64 "x%" PRId64
                       " with a leading dimension of %" PRId64,
                       rows, columns, pitch);
    return tensor_from_strides(out, 2, (const int64_t[]){rows, columns}, type,
                               (const int64_t[]){pitch, 1});
}

dnnl_status_t dnnl_brgemm_create(dnnl_brgemm_t *brgemm, dnnl_dim_t M, dnnl_dim_t N, dnnl_dim_t K,
                                 dnnl_dim_t batch_size, dnnl_dim_t lda, dnnl_dim_t ldb,
                                 dnnl_dim_t ldc, dnnl_data_type_t a_dt, dnnl_data_type_t b_dt,
                                 dnnl_data_type_t c_dt)
{
    REQUIRE(brgemm);
    if (batch_size < 1)
        return invalid("brgemm: a batch cannot have %" PRId64 " products", batch_size);
    brgemm_kernel described = {.batch_size = batch_size, .scale_masks = {-1, -1, -1}};
    TRY(describe(&described.a, M, K, lda, a_dt));
    TRY(describe(&described.b, K, N, ldb, b_dt));
    TRY(describe(&described.c, M, N, ldc, c_dt));
    described.d = described.c;
    brgemm_kernel *k = malloc(sizeof *k);
    if (!k)
        return out_of_memory();
    *k = described;
    *brgemm = k;
    return dnnl_success;
}

static status check_state(const_dnnl_brgemm_t brgemm, bool is_finalized)
{
    REQUIRE(brgemm);
    if (is_finalized != !!brgemm->finish)
        return invalid("brgemm: it is %s finalized", is_finalized ? "not yet" : "already");
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_set_add_C(dnnl_brgemm_t brgemm, int add_C)
{
    TRY(check_state(brgemm, false));
    if (add_C != 0 && add_C != 1)
        return invalid("brgemm: add_C is %d, not 0 or 1", add_C);
    brgemm->adds_to_c = add_C;
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_set_post_ops(dnnl_brgemm_t brgemm, dnnl_dim_t ldd, dnnl_data_type_t d_dt,
                                       const_dnnl_post_ops_t post_ops)
{
    TRY(check_state(brgemm, false));
    tensor d;
    TRY(describe(&d, brgemm->c.dims[0], brgemm->c.dims[1], ldd, d_dt));
    struct dnnl_post_ops copy = {0};
    if (post_ops)
        TRY(post_ops_copy(&copy, post_ops));
    post_ops_free(&brgemm->post_ops);
    brgemm->post_ops = copy;
    brgemm->d = d;
    return dnnl_success;
}

static status set_scales(dnnl_brgemm_t brgemm, scale_kind kind, int mask)
{
    TRY(check_state(brgemm, false));
    if (mask != 0 && (mask != 2 || kind != SCALES_B))
        return invalid("brgemm: the scales of %c cannot have the mask %d", "ABD"[kind], mask);
    brgemm->scale_masks[kind] = mask;
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_set_A_scales(dnnl_brgemm_t brgemm, int a_scale_mask)
{
    return set_scales(brgemm, SCALES_A, a_scale_mask);
}

dnnl_status_t dnnl_brgemm_set_B_scales(dnnl_brgemm_t brgemm, int b_scale_mask)
{
    return set_scales(brgemm, SCALES_B, b_scale_mask);
}

dnnl_status_t dnnl_brgemm_set_D_scales(dnnl_brgemm_t brgemm, int d_scale_mask)
{
    return set_scales(brgemm, SCALES_D, d_scale_mask);
}

dnnl_status_t dnnl_brgemm_finalize(dnnl_brgemm_t brgemm)
{
    REQUIRE(brgemm);
    IN_DEFAULT_THREAD_STATE;
    return brgemm_finalize(brgemm);
}

dnnl_status_t dnnl_brgemm_get_B_pack_type(dnnl_pack_type_t *pack_type, dnnl_data_type_t a_dt,
                                          dnnl_data_type_t b_dt)
{
    REQUIRE(pack_type);
    *pack_type = brgemm_sum_type(a_dt, b_dt) ? dnnl_pack_type_no_trans : dnnl_pack_type_undef;
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_get_scratchpad_size(const_dnnl_brgemm_t brgemm, size_t *size)
{
    REQUIRE(size);
    TRY(check_state(brgemm, true));
    *size = brgemm_scratchpad_size(brgemm);
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_is_execute_postops_valid(const_dnnl_brgemm_t brgemm, int *valid)
{
    REQUIRE(brgemm);
    REQUIRE(valid);
    *valid = brgemm->post_ops.count || brgemm->d.type != brgemm->c.type;
    for (int kind = 0; kind < SCALE_KINDS; kind++)
        *valid |= brgemm->scale_masks[kind] >= 0;
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_set_hw_context(const_dnnl_brgemm_t brgemm)
{
    return check_state(brgemm, true);
}

dnnl_status_t dnnl_brgemm_release_hw_context(void)
{
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_generate(dnnl_brgemm_t brgemm)
{
    TRY(check_state(brgemm, true));
    IN_DEFAULT_THREAD_STATE;
    return brgemm_generate(brgemm);
}

dnnl_status_t dnnl_brgemm_execute(const_dnnl_brgemm_t brgemm, const void *A_ptr, const void *B_ptr,
                                  const dnnl_dim_t *A_B_offsets, void *C_ptr, void *scratchpad_ptr)
{
    REQUIRE(A_ptr);
    REQUIRE(B_ptr);
    REQUIRE(A_B_offsets);
    REQUIRE(C_ptr);
    TRY(check_state(brgemm, true));
    IN_DEFAULT_FLOAT_STATE;
    return brgemm_sum(brgemm, (brgemm_batch){A_ptr, B_ptr, A_B_offsets, scratchpad_ptr}, C_ptr);
}

dnnl_status_t dnnl_brgemm_execute_postops(const_dnnl_brgemm_t brgemm, const void *A, const void *B,
                                          const dnnl_dim_t *A_B_offsets, const void *C_ptr,
                                          void *D_ptr, void *scratchpad_ptr,
                                          const_dnnl_ukernel_attr_params_t attr_params)
{
    REQUIRE(A);
    REQUIRE(B);
    REQUIRE(A_B_offsets);
    REQUIRE(D_ptr);
    REQUIRE(scratchpad_ptr);
    TRY(check_state(brgemm, true));
    REQUIRE(C_ptr || !brgemm->adds_to_c);
    IN_DEFAULT_FLOAT_STATE;
    return brgemm_finish(brgemm, (brgemm_batch){A, B, A_B_offsets, scratchpad_ptr}, C_ptr, D_ptr,
                         attr_params ? attr_params : &(ukernel_operands){0});
}

dnnl_status_t dnnl_brgemm_destroy(dnnl_brgemm_t brgemm)
{
    if (brgemm) {
        brgemm_drop_plans(brgemm);
        post_ops_free(&brgemm->post_ops);
    }
    free(brgemm);
    return dnnl_success;
}
