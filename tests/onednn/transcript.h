/* Runs one seeded story on anydnn and on oneDNN. Each writes down what it sees, and the two
 * transcripts must be the same. */
#pragma once

#include "support/library.h"
#include "support/random.h"
#include "support/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const library *lib;
    rng random;
    int number; /* counts the runs of a story, from 0 */
    FILE *notes;
} session;

#define NOTE(s, ...) fprintf((s)->notes, __VA_ARGS__)

/* Calls the session's library, notes the status, and tells whether it is a success. */
#define CALL(s, function, ...) note_status(s, #function, (s)->lib->function(__VA_ARGS__))

static inline bool note_status(session *s, const char *function, dnnl_status_t status)
{
    NOTE(s, "\n%s -> %d", function, status);
    return status == dnnl_success;
}

static inline void note_values(session *s, const char *label, const int64_t *values, int count)
{
    NOTE(s, " %s=[", label);
    for (int i = 0; i < count; i++)
        NOTE(s, " %" PRId64, values[i]);
    NOTE(s, " ]");
}

static inline char *transcript(const library *lib, void (*story)(session *), int number)
{
    char *text = NULL;
    size_t size;
    session s = {lib, rng_branch((rng){2}, number), number, open_memstream(&text, &size)};
    assert_non_null(s.notes);
    story(&s);
    fclose(s.notes);
    return text;
}

static inline void assert_same_transcripts(void (*story)(session *), int runs)
{
    const library *onednn = library_onednn();
    if (!onednn) {
        skip();
        return;
    }
    int differences = 0;
    for (int number = 0; number < runs && differences < 3; number++) {
        char *ours = transcript(library_anydnn(), story, number);
        char *theirs = transcript(onednn, story, number);
        if (strcmp(ours, theirs) != 0) {
            fprintf(stderr, "Run %d.\n== anydnn:%s\n== oneDNN:%s\n", number, ours, theirs);
            differences++;
        }
        free(ours);
        free(theirs);
    }
    assert_int_equal(differences, 0);
}

/* Defines the cmocka test `name`, and starts the body of its story. */
#define SAME_AS_ONEDNN(name, runs)                   \
    static void name##_story(session *s);            \
    static void name(void **state)                   \
    {                                                \
        (void)state;                                 \
        assert_same_transcripts(name##_story, runs); \
    }                                                \
    static void name##_story(session *s)
