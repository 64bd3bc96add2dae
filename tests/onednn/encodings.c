/* Sparse and host scalar descriptors beside oneDNN's, and descriptors as blobs. */
#include "onednn/transcript.h"

static dnnl_memory_desc_t draw_descriptor(session *s)
{
    rng *r = &s->random;
    const dnnl_dims_t dims = {rng_between(r, 1, 9), rng_between(r, 1, 9), 2};
    const int rank = (int)ONE_OF(r, 1, 2, 2, 2, 3);
    const int64_t entries = rng_between(r, 0, 7);
    const dnnl_data_type_t type = ONE_OF(r, dnnl_f32, dnnl_f16, dnnl_s8);
    const dnnl_data_type_t index = ONE_OF(r, dnnl_s32, dnnl_s8);
    dnnl_memory_desc_t md = NULL;
    switch (s->number % 4) {
    case 0:
        CALL(s, memory_desc_create_with_csr_encoding, &md, rank, dims, type, entries, index,
             dnnl_s32);
        break;
    case 1:
        CALL(s, memory_desc_create_with_coo_encoding, &md, rank, dims, type, entries, index);
        break;
    case 2:
        CALL(s, memory_desc_create_with_packed_encoding, &md, rank, dims, type, entries);
        break;
    default:
        CALL(s, memory_desc_create_host_scalar, &md, type);
    }
    return md;
}

SAME_AS_ONEDNN(queries, 200)
{
    static const dnnl_query_t queries[] = {dnnl_query_ndims_s32,       dnnl_query_data_type,
                                           dnnl_query_format_kind,     dnnl_query_inner_nblks_s32,
                                           dnnl_query_sparse_encoding, dnnl_query_nnz_s64,
                                           dnnl_query_num_handles_s32};
    dnnl_memory_desc_t md = draw_descriptor(s);
    int buffers = 0;
    if (md)
        CALL(s, memory_desc_query_v2, md, dnnl_query_num_handles_s32, 0, &buffers);
    for (int index = 0; index < buffers; index++) {
        NOTE(s, " size=%zu", s->lib->memory_desc_get_size_v2(md, index));
        for (int i = 0; i < LENGTH(queries); i++) {
            int64_t answer = 0;
            CALL(s, memory_desc_query_v2, md, queries[i], index, &answer);
            note_values(s, "answer", &answer, 1);
        }
    }
    s->lib->memory_desc_destroy(md);
}

enum { ROOM = 1024, KINDS = 5 };

static size_t write_blob(uint8_t blob[ROOM], const_dnnl_memory_desc_t md)
{
    size_t size;
    assert_ok(dnnl_memory_desc_get_blob(NULL, &size, md));
    assert_in_range(size, 1, ROOM);
    assert_ok(dnnl_memory_desc_get_blob(blob, &size, md));
    return size;
}

static void blobs_restore_every_kind(void **state)
{
    (void)state;
    dnnl_memory_desc_t kinds[KINDS], restored;
    const dnnl_dims_t dims = {3, 17, 2, 2}, open = {DNNL_RUNTIME_DIM_VAL, 4};
    assert_ok(dnnl_memory_desc_create_with_tag(&kinds[0], 4, dims, dnnl_bf16, dnnl_nChw16c));
    assert_ok(dnnl_memory_desc_create_with_tag(&kinds[1], 2, open, dnnl_u4, dnnl_ab));
    assert_ok(dnnl_memory_desc_create_with_coo_encoding(&kinds[2], 2, dims, dnnl_f32, 5, dnnl_s32));
    assert_ok(dnnl_memory_desc_create_with_coo_encoding(&kinds[3], 2, dims, dnnl_f32, 6, dnnl_s32));
    assert_ok(dnnl_memory_desc_create_host_scalar(&kinds[4], dnnl_s64));
    for (int i = 0; i < KINDS; i++) {
        uint8_t blob[ROOM];
        write_blob(blob, kinds[i]);
        assert_ok(dnnl_memory_desc_create_with_blob(&restored, blob));
        for (int j = 0; j < KINDS; j++)
            assert_int_equal(dnnl_memory_desc_equal(restored, kinds[j]), i == j);
        assert_ok(dnnl_memory_desc_destroy(restored));
    }
    for (int i = 0; i < KINDS; i++)
        assert_ok(dnnl_memory_desc_destroy(kinds[i]));
}

static void a_blob_with_any_byte_changed_is_refused(void **state)
{
    (void)state;
    dnnl_memory_desc_t md, restored;
    uint8_t blob[ROOM];
    assert_ok(dnnl_memory_desc_create_with_tag(&md, 2, (dnnl_dims_t){2, 3}, dnnl_f32, dnnl_ba));
    const size_t size = write_blob(blob, md);
    for (size_t i = 0; i < size; blob[i++] ^= 4) {
        blob[i] ^= 4;
        assert_status(dnnl_memory_desc_create_with_blob(&restored, blob), dnnl_invalid_arguments);
    }
    assert_ok(dnnl_memory_desc_destroy(md));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries),
        cmocka_unit_test(blobs_restore_every_kind),
        cmocka_unit_test(a_blob_with_any_byte_changed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
