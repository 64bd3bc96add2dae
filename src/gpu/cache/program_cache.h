/* Compiled kernels, kept so that no source is compiled twice for one device. Compiling and loading
 * happen on the compile pool. */
#pragma once

#include "driver/driver.h"

/* The result of one compile. Counted. */
typedef struct compiled_program compiled_program;
typedef struct entry_point entry_point;

typedef enum { FROM_MEMORY, FROM_DISK, FROM_COMPILER } kernel_origin;

/* A kernel that may still be on its way. All zeros is none. */
typedef struct {
    compiled_program *program;
    entry_point *entry;
    bool is_first; /* no earlier request was for the same */
} kernel_request;

typedef struct {
    const char *text, *options;
    bool is_generated; /* it names embedded files in place of holding them */
} program_source;

/* These three return at once. */
status request_from_source(context *c, const program_source *source, const char *entry,
                           kernel_request *out);
status request_from_binary(context *c, const void *code, size_t size, const char *entry,
                           kernel_request *out);
/* Another kernel of a program that has compiled. */
status request_from_program(compiled_program *p, const char *entry, kernel_request *out);

/* The kernel lasts as long as the request. After a failure, a new request tries again. */
status request_wait(const kernel_request *r, kernel **out);
void request_clear(kernel_request *r);

/* These are for requests that have succeeded. The code lasts as long as the program. */
kernel_origin request_origin(const kernel_request *r);
binary program_code(const compiled_program *p);
/* Writes a program for a cache blob. Returns the bytes that it takes, even if `out` is null. */
size_t program_write(const compiled_program *p, uint8_t *out);
/* Makes written programs known, so that asking for their sources compiles nothing. */
status programs_read(context *c, const uint8_t *bytes, size_t size);

/* Lets go of a context that no engine uses any more. */
void program_cache_forget(const context *c);
