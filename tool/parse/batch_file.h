/* A batch file holds the words of a command line, with comments from # to the end of a line. */
#pragma once

#include <stdbool.h>

typedef struct batch_file batch_file;
typedef bool word_taker(void *context, const char *word, const batch_file *from);

/* Hands each word to `take`, and puts the file and line before its error message. `parent` is the
 * file that includes this one, or NULL. */
bool batch_file_read(const char *name, const batch_file *parent, word_taker *take, void *context);
