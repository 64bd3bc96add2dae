#include "cpu/jit/machine_code.h"

#include "core/cache.h"
#include "core/integers.h"
#include "cpu/jit/assembler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static cache generated = {.capacity = 1024, .byte_limit = 8 << 20};

/* Null, with the reason in errno, if that fails. */
static void *map_executable(const void *bytes, size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    memcpy(pages, bytes, size);
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) == 0)
        return pages;
    const int reason = errno;
    munmap(pages, size);
    errno = reason;
    return NULL;
}

bool may_generate_code(void)
{
    enum { UNKNOWN, ALLOWED, FORBIDDEN };
    static atomic_int answer;
    if (answer == UNKNOWN) {
        void *page = map_executable("", 1);
        answer = page || errno == ENOMEM ? ALLOWED : FORBIDDEN;
        if (page)
            munmap(page, 1);
    }
    return answer == ALLOWED;
}

static void destroy(void *self)
{
    machine_code *code = self;
    munmap(code->pages, code->size);
    free(code);
}

static status install(const assembler *a, const int *positions, digest key, machine_code **out)
{
    machine_code *code = a->is_out_of_memory ? NULL : malloc(sizeof *code);
    if (!code)
        return out_of_memory();
    code->size = round_up(a->size, PAGE);
    code->pages = map_executable(a->bytes, a->size);
    if (!code->pages) {
        const int reason = errno;
        free(code);
        return reason == ENOMEM
                   ? out_of_memory()
                   : fail(dnnl_runtime_error, "the system no longer makes memory executable: %s",
                          strerror(reason));
    }
    shared_init(&code->shared, destroy);
    for (int i = 0; i < MAX_FUNCTIONS; i++)
        code->functions[i] = (void (*)(void))((char *)code->pages + positions[i]);
    *out = cache_add(&generated, key, code, code->size);
    release(code);
    return dnnl_success;
}

status machine_code_create(digest key, int lanes, code_generator *generate, const void *subject,
                           machine_code **out)
{
    *out = cache_find(&generated, key);
    if (*out)
        return dnnl_success;
    assembler a = {lanes};
    int positions[MAX_FUNCTIONS] = {0};
    status result = generate(&a, subject, positions);
    if (result == dnnl_success)
        result = install(&a, positions, key, out);
    free(a.bytes);
    return result;
}

size_t share_of_code(const machine_code *code)
{
    return code ? code->size / max64(code->shared.references - 1, 1) : 0;
}
