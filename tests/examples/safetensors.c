#include "common/safetensors.h"
#include "common/file.h"
#include "harness.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>

#define PATH "scratch.safetensors"
#define INDEX(type, dims, offsets)                                                                \
    "{\"__metadata__\":{},\"w\":{\"dtype\":" type ",\"shape\":" dims ",\"data_offsets\":" offsets \
    "}} "

static const shape two_by_three = {2, {2, 3}};
static const char zeros[24];

/* Saves a file less its last `cut` bytes, and reads the tensor "w" back. */
static bool round_trip(const char *index, const void *data, size_t size, size_t cut, float *values)
{
    char bytes[512];
    const uint64_t length = htole64(strlen(index));
    char *end = mempcpy(stpcpy(mempcpy(bytes, &length, sizeof length), index), data, size);
    assert_done(file_write(PATH, bytes, end - bytes - cut));
    safetensors *file = safetensors_open(PATH);
    const bool read = file && safetensors_read(file, "w", &two_by_three, values);
    safetensors_close(file);
    remove(PATH);
    return read;
}

static void reads_f32_at_an_odd_offset(void **state)
{
    (void)state;
    const float expected[6] = {1, -2.5f, 0, 1e-40f, 3e38f, 0.1f};
    char data[1 + sizeof expected] = {0};
    memcpy(data + 1, expected, sizeof expected);
    float values[6];
    assert_done(round_trip(INDEX("\"F32\"", "[2,3]", "[1,25]"), data, sizeof data, 0, values));
    assert_memory_equal(values, expected, sizeof expected);
}

static void reads_every_kind_of_f16(void **state)
{
    (void)state;
    const uint16_t data[6] = {0x3c00, 0xc100, 0x0001, 0x7bff, 0x8000, 0xfc00};
    const float expected[6] = {1, -2.5f, 0x1p-24f, 65504, -0.0f, -INFINITY};
    float values[6];
    assert_done(round_trip(INDEX("\"F16\"", "[2,3]", "[0,12]"), data, sizeof data, 0, values));
    assert_memory_equal(values, expected, sizeof expected);
}

static void names_each_fault_of_the_index(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"<html>", "not a safetensors file"},
        {"{\"w\":", "not valid JSON"},
        {"{}", "no tensor w"},
        {"{\"w\":[1]}", "w has no dtype"},
        {INDEX("4", "[2,3]", "[0,24]"), "w has no dtype"},
        {INDEX("\"I32\"", "[2,3]", "[0,24]"), "is I32, not F32 or F16"},
        {INDEX("\"F32\"", "[6]", "[0,24]"), "has 1 axes, not 2"},
        {INDEX("\"F32\"", "[3,2]", "[0,24]"), "has size 3, not 2"},
        {INDEX("\"F32\"", "[2,3.5]", "[0,24]"), "the shape of w"},
        {INDEX("\"F32\"", "[1,1,1,1,1,1,1,1,1,1,1,2,3]", "[0,24]"), "at most 12 sizes"},
        {INDEX("\"F32\"", "[2,3]", "[0,20]"), "takes 20 bytes, but its shape needs 24"},
        {INDEX("\"F32\"", "[2,3]", "[4,28]"), "ends at byte 28 of 24"},
        {INDEX("\"F32\"", "[2,3]", "[24,0]"), "not a range"},
        {INDEX("\"F32\"", "[2,3]", "[-4,20]"), "not a range"},
        {INDEX("\"F32\"", "[2,3]", "[0,1e300]"), "not a range"},
        {INDEX("\"F32\"", "[2,3]", "[0]"), "not a range"},
    };
    float values[6];
    for (int i = 0; i < COUNT(faults); i++)
        assert_refused(round_trip(faults[i][0], zeros, sizeof zeros, 0, values), faults[i][1]);
}

static void refuses_a_file_cut_anywhere(void **state)
{
    (void)state;
    const char *index = INDEX("\"F32\"", "[2,3]", "[0,24]");
    float values[6];
    for (size_t cut = 1; cut <= 8 + strlen(index) + sizeof zeros; cut++)
        assert_refused(round_trip(index, zeros, sizeof zeros, cut, values), PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_f32_at_an_odd_offset),
        cmocka_unit_test(reads_every_kind_of_f16),
        cmocka_unit_test(names_each_fault_of_the_index),
        cmocka_unit_test(refuses_a_file_cut_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
