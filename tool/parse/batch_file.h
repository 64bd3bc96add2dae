/* A batch file holds the words of a command line, with comments from # to the end of a line. A
 * word that ends in a backslash goes on with the next. */
#pragma once

#include <stdbool.h>

typedef struct batch_file batch_file;
typedef bool word_taker(void *context, const char *word, const batch_file *from);

/* Hands each word to `take`, and puts the file and line before its error message. `parent` is the
 * file that includes this one, or NULL. `driver` names a folder of inputs/ to look in last. */
bool batch_file_read(const char *name, const char *driver, const batch_file *parent,
                     word_taker *take, void *context);
