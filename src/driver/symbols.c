#include "driver/symbols.h"

#include "driver/fork.h"

#include <dlfcn.h>

status load_symbols(const char *file, const char *const *names, void *table, void **library)
{
    *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!*library)
        return fail(dnnl_runtime_error, "%s", dlerror());
    for (void **function = table; *names; names++, function++) {
        *function = dlsym(*library, *names);
        if (!*function)
            return fail(dnnl_runtime_error, "%s is too old: it lacks %s", file, *names);
    }
    return dnnl_success;
}

status attempt_until_success(attempt *a, status (*action)(void))
{
    TRY(check_gpus_usable());
    abandon_gpus_in_children();
    pthread_mutex_lock(&a->lock);
    const status result = a->succeeded ? dnnl_success : action();
    a->succeeded = result == dnnl_success;
    pthread_mutex_unlock(&a->lock);
    return result;
}
