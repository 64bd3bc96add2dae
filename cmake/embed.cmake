# Writes OUTPUT.c and OUTPUT.h, with a table of FILES, and for each a string that includes it.
set(declarations "#pragma once\n")
get_filename_component(stem ${OUTPUT} NAME)
set(definitions "#include \"${stem}.h\"\n")
set(table "")
foreach(file IN LISTS FILES)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER "source_${name}" symbol)
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND declarations "extern const char ${symbol}[];\n")
    string(APPEND definitions "const char ${symbol}[] = \"#include \\\"${name}\\\"\\n\";\n")
    string(APPEND table "{${symbol}, \"#line 1 \\\"${name}\\\"\\n\" \"${bytes}\"},\n")
endforeach()
string(SHA256 hash "${table}")
file(WRITE ${OUTPUT}.c "${definitions}const embedded_file embedded_files[] = {\n${table}};\n"
                       "const char embedded_files_hash[] = \"${hash}\";\n")
# The header is written only if it changes, so that editing a kernel rebuilds one file.
string(APPEND declarations "typedef struct { const char *line, *text; } embedded_file;\n"
       "extern const embedded_file embedded_files[];\nextern const char embedded_files_hash[];\n")
file(CONFIGURE OUTPUT ${OUTPUT}.h CONTENT "${declarations}")
