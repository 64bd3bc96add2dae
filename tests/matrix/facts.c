/* What the library concludes from a chip's name or number. */
#include "driver/amd.h"
#include "driver/intel.h"
#include "support/unit.h"

#include <string.h>

static void amd_chips_are_known_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *target, *architecture, *family;
        int wave_size;
        matrix_instructions matrix;
    } chips[] = {
        {"gfx906:sramecc-:xnack-", "gfx906", "GCN 5", 64, MATRIX_NONE},
        {"gfx908", "gfx908", "CDNA", 64, MATRIX_NONE},
        {"gfx90a:sramecc+:xnack-", "gfx90a", "CDNA 2", 64, MATRIX_MFMA_CDNA2},
        {"gfx90c", "gfx90c", "GCN 5", 64, MATRIX_NONE},
        {"gfx942:sramecc+:xnack-", "gfx942", "CDNA 3", 64, MATRIX_MFMA_CDNA3},
        {"gfx950", "gfx950", "CDNA 4", 64, MATRIX_MFMA_CDNA3},
        {"gfx1030", "gfx1030", "RDNA 2", 32, MATRIX_NONE},
        {"gfx1100", "gfx1100", "RDNA 3", 32, MATRIX_WMMA_RDNA3},
        {"gfx1151", "gfx1151", "RDNA 3.5", 32, MATRIX_WMMA_RDNA3},
        {"gfx1201", "gfx1201", "RDNA 4", 32, MATRIX_WMMA_RDNA4},
        {"gfx1250", "gfx1250", "", 0, MATRIX_NONE},
        {"", "", "", 0, MATRIX_NONE},
    };
    for (int i = 0; i < COUNT(chips); i++) {
        device_info d = {0};
        describe_amd(&d, chips[i].target);
        assert_string_equal(d.architecture, chips[i].architecture);
        assert_string_equal(d.family, chips[i].family);
        assert_int_equal(d.sub_group_sizes, chips[i].wave_size);
        assert_int_equal(d.matrix, chips[i].matrix);
        assert_int_equal(d.has_matrix_units, chips[i].matrix != MATRIX_NONE);
    }
}

static void intel_chips_are_known_by_number(void **state)
{
    (void)state;
    enum { NARROW = 8 | 16 | 32, WIDE = 16 | 32 };
    static const struct {
        uint32_t ip_version;
        int sub_group_sizes;
        const char *architecture, *family;
        int block_read_sizes;
        matrix_instructions matrix;
        bool claims_matrix_units, accumulates_in_f16;
    } chips[] = {
        {0x02400009, NARROW, "9.0", "", 8 | 16, MATRIX_NONE, false, true},
        {0x03000000, NARROW, "12.0", "Xe-LP", 8 | 16, MATRIX_NONE, false, true},
        {0x03028000, NARROW, "12.10", "Xe-LP", 8 | 16, MATRIX_NONE, true, true},
        {0x030c8004, NARROW, "12.50", "Xe-HP", 8 | 16, MATRIX_DPAS_8, true, true},
        {0x030dc008, NARROW, "12.55", "Xe-HPG", 8 | 16, MATRIX_DPAS_8, true, true},
        {0x030e4000, NARROW, "12.57", "Xe-HPG", 8 | 16, MATRIX_DPAS_8, true, true},
        {0x030f0007, WIDE, "12.60", "Xe-HPC", WIDE, MATRIX_DPAS_16, true, false},
        {0x030f4007, WIDE, "12.61", "Xe-HPC", WIDE, MATRIX_NONE, false, false},
        {0x0311c004, NARROW, "12.71", "Xe-LPG", 8 | 16, MATRIX_NONE, false, true},
        {0x03128004, NARROW, "12.74", "Xe-LPG", 8 | 16, MATRIX_DPAS_8, true, true},
        {0x05004000, WIDE, "20.1", "Xe2", WIDE, MATRIX_DPAS_16, true, false},
        {0x07800004, WIDE, "30.0", "Xe3", WIDE, MATRIX_DPAS_16, true, false},
        {0x0a000000, WIDE, "40.0", "Xe3 or later", WIDE, MATRIX_DPAS_16, true, false},
        /* As older drivers number them, and as one that gives no number. */
        {0x000c0001, NARROW, "12.0", "Xe-LP", 8 | 16, MATRIX_NONE, false, true},
        {0x000c0501, NARROW, "12.50", "Xe-HP", 8 | 16, MATRIX_DPAS_8, true, true},
        {0x000c0701, NARROW, "12.55", "Xe-HPG", 8 | 16, MATRIX_DPAS_8, true, true},
        {0x000c0801, WIDE, "12.60", "Xe-HPC", WIDE, MATRIX_DPAS_16, true, false},
        {0, NARROW, "", "", 8 | 16, MATRIX_NONE, false, true},
    };
    for (int i = 0; i < COUNT(chips); i++) {
        device_info d = {.sub_group_sizes = chips[i].sub_group_sizes,
                         .block_read_sizes = chips[i].sub_group_sizes,
                         .has_matrix_units = chips[i].claims_matrix_units,
                         .accumulates_in_f16 = true};
        describe_intel(&d, chips[i].ip_version);
        assert_string_equal(d.architecture, chips[i].architecture);
        assert_string_equal(d.family, chips[i].family);
        assert_int_equal(d.block_read_sizes, chips[i].block_read_sizes);
        assert_int_equal(d.matrix, chips[i].matrix);
        assert_int_equal(d.has_matrix_units, chips[i].matrix != MATRIX_NONE);
        assert_int_equal(d.has_large_registers, d.has_matrix_units);
        assert_int_equal(d.accumulates_in_f16, chips[i].accumulates_in_f16);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amd_chips_are_known_by_name),
        cmocka_unit_test(intel_chips_are_known_by_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
