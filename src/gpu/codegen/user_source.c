#include "gpu/codegen/user_source.h"

#include "core/integers.h"
#include "gpu/codegen/builder.h"
#include "gpu/codegen/embedded.h"
#include "kernel_sources.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
enum { USUAL_GROUP_SIZE = 256 };

static const char *const language_names[] = {
    [LANGUAGE_OPENCL] = "OpenCL C", [LANGUAGE_CUDA] = "CUDA", [LANGUAGE_HIP] = "HIP"};

void user_source_init(user_source *s, kernel_language language, const char *code)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    *s = (user_source){language};
    text_print(&s->definitions, "%s", "");
    text_print(&s->options, "%s", "");
    text_print(&s->code, "%s", code + (strncmp(code, BYTE_ORDER_MARK, mark) == 0 ? mark : 0));
}

void user_source_free(user_source *s)
{
    text_free(&s->definitions);
    text_free(&s->options);
    text_free(&s->code);
}

static status check_name(const char *name)
{
    if (strspn(name, LETTERS) == 0 || name[strspn(name, LETTERS "0123456789")] != '\0')
        return invalid("\"%s\" is no name for a macro", name);
    return dnnl_success;
}

/* Ends with a space, for the value to follow. */
static text *begin_macro(user_source *s, const char *prefix, const char *name, const char *suffix)
{
    text_print(&s->definitions, "\n#undef %s%s%s\n#define %s%s%s ", prefix, name, suffix, prefix,
               name, suffix);
    return &s->definitions;
}

status user_source_define_int(user_source *s, const char *name, int64_t value)
{
    TRY(check_name(name));
    text *out = begin_macro(s, "", name, "");
    /* The least integer has no literal. */
    if (value < 0)
        text_print(out, "(%" PRId64 " - 1)", value + 1);
    else
        text_print(out, "%" PRId64, value);
    return dnnl_success;
}

status user_source_define_float(user_source *s, const char *name, float value)
{
    TRY(check_name(name));
    text *out = begin_macro(s, "", name, "");
    const char *sign = signbit(value) ? "-" : "";
    if (!isfinite(value)) {
        text_print(out, "(%s%d.0f / 0.0f)", sign, !isnan(value));
        return dnnl_success;
    }
    text_print(out, "(%af)", value);
    return dnnl_success;
}

static const char *storage_of(dtype type)
{
    if (dtype_size(type) == 4)
        return type == dnnl_f32 ? "float" : "int";
    return dtype_size(type) == 2 ? "unsigned short"
           : type == dnnl_s8     ? "signed char"
                                 : "unsigned char";
}

status user_source_define_type(user_source *s, const char *name, dtype type)
{
    TRY(check_name(name));
    if (!ir_supports(type))
        return invalid("kernels have no type %s", dtype_name(type));
    text_print(begin_macro(s, "", name, ""), "%s", storage_of(type));
    text_print(begin_macro(s, "", name, "_bits"), "%d", dtype_bits(type));
    if (s->language == LANGUAGE_NONE) {
        text_print(begin_macro(s, "decode_", name, ""), "decode_%s", dtype_name(type));
        text_print(begin_macro(s, "encode_", name, ""), "encode_%s", dtype_name(type));
    }
    return dnnl_success;
}

static bool includes_files(const user_source *s)
{
    for (const char *at = s->code.chars; at && (at = strchr(at, '#'));) {
        at += 1 + strspn(at + 1, " \t");
        if (strncmp(at, "include", strlen("include")) == 0)
            return true;
    }
    return s->options.chars && strstr(s->options.chars, "-include");
}

status user_source_print(const user_source *s, const device_info *device, text *out)
{
    if (device->language == LANGUAGE_NONE)
        return decline("the CPU engine compiles no source; an expression runs on any engine");
    if (s->language != LANGUAGE_NONE && s->language != device->language)
        return invalid("the source is in %s, which %s does not compile under this driver",
                       language_names[s->language], device->name);
    /* The user's macros come after the dialect, so that they cannot change its words. */
    if (s->language == LANGUAGE_NONE) {
        text_print(out, "#define WIDE_INDEX 1\n#define GROUP_SIZE %d\n",
                   (int)min64(USUAL_GROUP_SIZE, device->max_group_size));
        text dialect = {0};
        print_dialect(&dialect, device, false);
        text_append(&dialect, source_dispatch_cl);
        expand_embedded(out, dialect.failed ? "" : dialect.chars);
        out->failed |= dialect.failed;
        text_free(&dialect);
    }
    if (s->definitions.failed || s->options.failed || s->code.failed)
        return out_of_memory();
    text_print(out, "%s\n#line 1 \"source\"\n%s\n", s->definitions.chars, s->code.chars);
    /* Caches see only the text, those of drivers too, so no two such texts may be equal. */
    if (includes_files(s)) {
        static atomic_ulong compiles;
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        text_print(out, "// %lld.%ld %lu\n", (long long)now.tv_sec, now.tv_nsec, compiles++);
    }
    return out->failed ? out_of_memory() : dnnl_success;
}
