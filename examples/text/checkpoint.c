#include "text/checkpoint.h"

#include "common/failure.h"
#include "common/file.h"
#include "common/random.h"

#include <cJSON.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIZE = 1 << 20, NAME_BYTES = 160, USUAL_EXPANSION = 4 };

static bool read_count(const cJSON *config, const char *key, int *count)
{
    const double value = cJSON_GetNumberValue(cJSON_GetObjectItem(config, key));
    if (!(value >= 1 && value <= MAX_SIZE && value == floor(value)))
        return FAIL("%s is not a whole number from 1 to %d", key, MAX_SIZE);
    *count = (int)value;
    return true;
}

static bool expect_text(const cJSON *config, const char *key, const char *expected)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(config, key));
    return (text && strcmp(text, expected) == 0) ||
           FAIL("%s is \"%s\", not \"%s\"", key, text ? text : "", expected);
}

static bool read_size(const cJSON *config, const model_family *family, model_size *size)
{
    TRY(expect_text(config, "model_type", family->model_type) &&
        expect_text(config, family->activation_key, family->activation) &&
        read_count(config, family->layers, &size->layers) &&
        read_count(config, family->heads, &size->heads) &&
        read_count(config, family->width, &size->width) &&
        read_count(config, family->positions, &size->positions) &&
        read_count(config, "vocab_size", &size->vocabulary));
    size->inner = USUAL_EXPANSION * size->width;
    if (cJSON_IsNumber(cJSON_GetObjectItem(config, family->inner)))
        TRY(read_count(config, family->inner, &size->inner));
    size->epsilon = (float)cJSON_GetNumberValue(cJSON_GetObjectItem(config, family->epsilon));
    if (!(size->epsilon > 0))
        return FAIL("%s is not a positive number", family->epsilon);
    return size->width % size->heads == 0 ||
           FAIL("%d heads do not divide a width of %d", size->heads, size->width);
}

static bool read_config(checkpoint *model, const char *path)
{
    mapped_file file;
    TRY(file_map(&file, path));
    cJSON *config = cJSON_ParseWithLength(file.bytes, file.size);
    file_unmap(&file);
    const bool read =
        config ? read_size(config, model->family, &model->size) : FAIL("not valid JSON");
    cJSON_Delete(config);
    return read || FAIL("%s: %s", path, failure_message());
}

bool checkpoint_open(checkpoint *out, const model_family *family, const char *folder, uint64_t seed)
{
    *out = (checkpoint){.family = family, .seed = seed};
    char path[PATH_MAX];
    TRY(file_join(path, folder, "config.json") && read_config(out, path));
    if (seed)
        return true;
    TRY(file_join(path, folder, "model.safetensors"));
    out->file = safetensors_open(path);
    return out->file != NULL;
}

/* The name under which the file would have the tensor. */
static const char *stored_name(const checkpoint *model, const char *name, char prefixed[NAME_BYTES])
{
    snprintf(prefixed, NAME_BYTES, "%s%s", model->family->prefix, name);
    return safetensors_has(model->file, prefixed) ? prefixed : name;
}

bool checkpoint_has(const checkpoint *model, const char *name)
{
    char prefixed[NAME_BYTES];
    return model->file && safetensors_has(model->file, stored_name(model, name, prefixed));
}

/* The name is part of the seed, so the order of reading does not matter. */
static void draw(uint64_t state, const char *name, const shape *dims, float *values)
{
    const bool is_scale = dims->rank == 1 && strstr(name, ".weight");
    for (; *name; name++)
        state = 31 * state + (unsigned char)*name;
    const float bound = dims->rank == 1 ? 0.1f : sqrtf(3.0f / dims->dims[1]);
    for (size_t i = 0, count = shape_values(dims); i < count; i++)
        values[i] = is_scale + bound * random_uniform(&state);
}

bool checkpoint_read(const checkpoint *model, const char *name, const shape *dims, float *values)
{
    char prefixed[NAME_BYTES];
    if (model->file)
        return safetensors_read(model->file, stored_name(model, name, prefixed), dims, values);
    draw(model->seed, name, dims, values);
    return true;
}

float *checkpoint_table(const checkpoint *model, const char *name, int rows)
{
    const shape dims = {2, {rows, model->size.width}};
    float *values = allocate(shape_values(&dims), sizeof *values);
    if (values && checkpoint_read(model, name, &dims, values))
        return values;
    free(values);
    return NULL;
}

void checkpoint_close(checkpoint *model)
{
    safetensors_close(model->file);
    model->file = NULL;
}
