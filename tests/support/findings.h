/* What went wrong in one case, as lines of text. Empty if nothing did. */
#pragma once

typedef struct {
    char text[8192];
} findings;

__attribute__((format(printf, 2, 3))) void findings_add(findings *f, const char *format, ...);
