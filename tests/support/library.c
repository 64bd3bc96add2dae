#include "support/library.h"

#include <dlfcn.h>
#include <stdio.h>

const library *library_anydnn(void)
{
#define LINKED(function) .function = dnnl_##function,
    static const library linked = {
        .name = "anydnn",
        .last_error = anydnn_last_error,
        .engine_query = anydnn_engine_query,
        .attention_forward = anydnn_attention_forward_primitive_desc_create,
        .attention_backward = anydnn_attention_backward_primitive_desc_create,
        LIBRARY_FUNCTIONS(LINKED)};
    return &linked;
}

dnnl_status_t library_build(const library *lib, const recipe *r, dnnl_primitive_desc_t *out)
{
#define COPIED(function) .function = lib->function,
    const creators api = {COPIED(attention_forward) COPIED(attention_backward)
                              CREATOR_FUNCTIONS(COPIED)};
    return build_primitive_desc(&api, r, out);
}

static const char *no_message(void)
{
    return "";
}

static dnnl_status_t no_query(dnnl_engine_t engine, anydnn_query_t what, void *result)
{
    (void)engine, (void)what, (void)result;
    return dnnl_unimplemented;
}

static const library *absent(const char *reason)
{
    fprintf(stderr, "oneDNN is absent: %s\n", reason);
    return NULL;
}

const library *library_onednn(void)
{
    static library loaded = {.last_error = no_message, .engine_query = no_query};
    if (loaded.name)
        return &loaded;
#if !defined(ONEDNN_LIBRARY)
    return absent("configure with -DONEDNN_ROOT=<its prefix>");
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return absent("the sanitizers refuse RTLD_DEEPBIND");
#else
    /* oneDNN calls its own exported functions. Without DEEPBIND, those calls would reach ours. */
    void *handle = dlopen(ONEDNN_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (!handle)
        return absent(dlerror());
    if (dlsym(handle, "anydnn_last_error"))
        return absent(ONEDNN_LIBRARY " is anydnn under oneDNN's name");
#define LOAD(function)                                                               \
    loaded.function = (__typeof__(loaded.function))dlsym(handle, "dnnl_" #function); \
    if (!loaded.function)                                                            \
        return absent(dlerror());
    LIBRARY_FUNCTIONS(LOAD)
    loaded.name = "oneDNN";
    return &loaded;
#endif
}
