#include "common/safetensors.h"

#include "common/failure.h"
#include "common/file.h"

#include <cJSON.h>
#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_INDEX_BYTES 100000000 /* the format's own limit */

struct safetensors {
    mapped_file mapping;
    cJSON *index;
    const char *data;
    size_t data_size;
};

typedef struct {
    const char *type;
    shape shape;
    int64_t begin, end;
} entry;

/* Returns the length of a JSON array of at most `capacity` whole numbers, or -1 for all else. */
static int parse_counts(const cJSON *array, int64_t *counts, int capacity)
{
    if (!cJSON_IsArray(array))
        return -1;
    int length = 0;
    for (const cJSON *item = array->child; item; item = item->next) {
        const double value = cJSON_IsNumber(item) ? item->valuedouble : -1;
        if (length == capacity || value < 0 || value > 0x1p53 || value != floor(value))
            return -1;
        counts[length++] = (int64_t)value;
    }
    return length;
}

static bool parse_entry(const safetensors *file, const cJSON *json, entry *out)
{
    out->type = cJSON_GetStringValue(cJSON_GetObjectItem(json, "dtype"));
    if (!out->type)
        return FAIL("the tensor %s has no dtype", json->string);

    out->shape.rank =
        parse_counts(cJSON_GetObjectItem(json, "shape"), out->shape.dims, DNNL_MAX_NDIMS);
    if (out->shape.rank < 0)
        return FAIL("the shape of %s is not a list of at most %d sizes", json->string,
                    DNNL_MAX_NDIMS);

    int64_t offsets[2];
    if (parse_counts(cJSON_GetObjectItem(json, "data_offsets"), offsets, 2) != 2 ||
        offsets[0] > offsets[1])
        return FAIL("the data_offsets of %s are not a range of bytes", json->string);
    out->begin = offsets[0];
    out->end = offsets[1];
    if ((size_t)out->end > file->data_size)
        return FAIL("the file is cut short: %s ends at byte %" PRId64 " of %zu", json->string,
                    out->end, file->data_size);
    return true;
}

static bool parse_index(safetensors *file)
{
    uint64_t length = 0;
    const size_t size = file->mapping.size;
    if (size <= sizeof length || file->mapping.bytes[sizeof length] != '{')
        return FAIL("not a safetensors file");
    memcpy(&length, file->mapping.bytes, sizeof length);
    length = le64toh(length);
    if (length > size - sizeof length || length > MAX_INDEX_BYTES)
        return FAIL("the index claims %" PRIu64 " bytes, in a file of %zu", length, size);

    const char *text = file->mapping.bytes + sizeof length;
    file->data = text + length;
    file->data_size = size - sizeof length - length;
    file->index = cJSON_ParseWithLength(text, length);
    if (!file->index)
        return FAIL("the index is not valid JSON");

    for (const cJSON *json = file->index->child; json; json = json->next)
        TRY(strcmp(json->string, "__metadata__") == 0 || parse_entry(file, json, &(entry){0}));
    return true;
}

safetensors *safetensors_open(const char *path)
{
    safetensors *file = allocate(1, sizeof *file);
    if (file && file_map(&file->mapping, path)) {
        if (parse_index(file))
            return file;
        failure_set("%s: %s", path, failure_message());
    }
    safetensors_close(file);
    return NULL;
}

static float decode_f32(const char *bytes)
{
    union {
        uint32_t bits;
        float value;
    } word;
    memcpy(&word, bytes, sizeof word);
    word.bits = le32toh(word.bits);
    return word.value;
}

static float decode_f16(const char *bytes)
{
    const int bits = (unsigned char)bytes[0] | (unsigned char)bytes[1] << 8;
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float magnitude = exponent == 0    ? fraction * 0x1p-24f
                            : exponent == 31 ? (fraction ? NAN : INFINITY)
                                             : (1024 + fraction) * 0x1p-25f * (1 << exponent);
    return bits >> 15 ? -magnitude : magnitude;
}

static bool check_shape(const char *name, const shape *found, const shape *expected)
{
    if (found->rank != expected->rank)
        return FAIL("the tensor %s has %d axes, not %d", name, found->rank, expected->rank);
    for (int axis = 0; axis < found->rank; axis++)
        if (found->dims[axis] != expected->dims[axis])
            return FAIL("axis %d of the tensor %s has size %" PRId64 ", not %" PRId64, axis, name,
                        found->dims[axis], expected->dims[axis]);
    return true;
}

bool safetensors_has(const safetensors *file, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(file->index, name) != NULL;
}

bool safetensors_read(const safetensors *file, const char *name, const shape *expected,
                      float *values)
{
    const cJSON *json = cJSON_GetObjectItemCaseSensitive(file->index, name);
    if (!json)
        return FAIL("the weights have no tensor %s", name);
    entry tensor;
    TRY(parse_entry(file, json, &tensor) && check_shape(name, &tensor.shape, expected));

    const bool half = strcmp(tensor.type, "F16") == 0;
    if (!half && strcmp(tensor.type, "F32") != 0)
        return FAIL("the tensor %s is %s, not F32 or F16", name, tensor.type);
    const size_t count = shape_values(expected), width = half ? 2 : 4;
    const size_t stored = tensor.end - tensor.begin;
    if (stored != count * width)
        return FAIL("the tensor %s takes %zu bytes, but its shape needs %zu", name, stored,
                    count * width);

    const char *bytes = file->data + tensor.begin;
    for (size_t i = 0; i < count; i++, bytes += width)
        values[i] = half ? decode_f16(bytes) : decode_f32(bytes);
    return true;
}

void safetensors_close(safetensors *file)
{
    if (!file)
        return;
    cJSON_Delete(file->index);
    file_unmap(&file->mapping);
    free(file);
}
