#include "gpu/codegen/embedded.h"

#include "kernel_sources.h"

#include <string.h>

void expand_embedded(text *out, const char *source)
{
    for (const char *line; (line = strstr(source, "#include \""));) {
        const embedded_file *file = embedded_files;
        while (strncmp(line, file->line, strlen(file->line)) != 0)
            file++;
        text_print(out, "%.*s", (int)(line - source), source);
        text_append(out, file->text);
        source = line + strlen(file->line);
    }
    text_append(out, source);
}

void digest_add_embedded(digest *sum)
{
    digest_add_text(sum, embedded_files_hash);
}
