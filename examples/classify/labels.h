/* The names of the classes, from the model's config.json. */
#pragma once

#include <stdbool.h>

typedef struct labels labels;

/* Fails unless the file names every class. */
labels *labels_open(const char *path);

/* Prints the five likeliest classes of one image. */
bool labels_print_best(const labels *names, const float *probabilities);

/* `names` may be NULL. */
void labels_close(labels *names);
