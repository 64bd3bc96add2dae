#include "classify/labels.h"

#include "classify/resnet50.h"
#include "common/failure.h"
#include "common/file.h"

#include <cJSON.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN = 5 };

struct labels {
    cJSON *config;
    const char *of[RESNET50_CLASSES];
};

typedef struct {
    float probability;
    int id;
} guess;

static bool parse(labels *names, const char *path)
{
    mapped_file file;
    TRY(file_map(&file, path));
    names->config = cJSON_ParseWithLength(file.bytes, file.size);
    file_unmap(&file);
    if (!names->config)
        return FAIL("%s is not valid JSON", path);

    const cJSON *table = cJSON_GetObjectItem(names->config, "id2label");
    for (int id = 0; id < RESNET50_CLASSES; id++) {
        char key[16];
        snprintf(key, sizeof key, "%d", id);
        names->of[id] = cJSON_GetStringValue(cJSON_GetObjectItem(table, key));
        if (!names->of[id])
            return FAIL("%s has no id2label for class %d", path, id);
    }
    return true;
}

labels *labels_open(const char *path)
{
    labels *names = allocate(1, sizeof *names);
    if (names && parse(names, path))
        return names;
    labels_close(names);
    return NULL;
}

static int likelier_first(const void *left, const void *right)
{
    const guess *a = left, *b = right;
    if (a->probability != b->probability)
        return a->probability > b->probability ? -1 : 1;
    return a->id - b->id;
}

bool labels_print_best(const labels *names, const float *probabilities)
{
    guess guesses[RESNET50_CLASSES];
    for (int id = 0; id < RESNET50_CLASSES; id++) {
        if (!isfinite(probabilities[id]))
            return FAIL("the network gave class %d the probability %f", id, probabilities[id]);
        guesses[id] = (guess){probabilities[id], id};
    }
    qsort(guesses, COUNT(guesses), sizeof *guesses, likelier_first);
    for (int rank = 0; rank < SHOWN; rank++)
        printf("  %5.1f%%  %s\n", 100 * guesses[rank].probability, names->of[guesses[rank].id]);
    return true;
}

void labels_close(labels *names)
{
    if (names)
        cJSON_Delete(names->config);
    free(names);
}
