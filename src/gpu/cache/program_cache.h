/* Compiled kernels, kept so that no source is compiled twice for one device. Threads that ask for
 * one source wait for one compile; different sources compile side by side. */
#pragma once

#include "driver/driver.h"

/* Gives a new reference. */
status kernel_from_source(context *c, const char *source, const char *options, const char *entry,
                          kernel **out);

/* The result of one compile. Counted. */
typedef struct program program;

/* These give a new reference. Loading the kernel `entry` shows that the program is sound. */
status program_from_source(context *c, const char *source, const char *options, const char *entry,
                           program **out);
status program_from_binary(context *c, const void *code, size_t size, const char *entry,
                           program **out);
status program_kernel(program *p, const char *entry, kernel **out);
/* Lasts as long as the program. */
binary program_code(const program *p);

/* Programs that travel together, as those of a primitive do in its cache blob. */
typedef struct {
    int count;
    program **programs;
    int compiled, read_from_disk; /* how many had to be */
} program_list;

/* Until it is called with null, adds each program that this thread asks for to `list`. */
void program_list_collect(program_list *list);
void program_list_free(program_list *list);
/* Returns the bytes that it writes, or would if `out` were not null. */
size_t program_list_write(const program_list *list, uint8_t *out);
/* Makes the programs known, so that asking for their sources compiles nothing. */
status program_list_read(context *c, const uint8_t *bytes, size_t size);

/* Lets go of a context that no engine uses any more. */
void program_cache_forget(const context *c);
