/* The tool's parsers, given a file. */
#pragma once

#include "fuzz/fuzz.h"
#include "parse/request.h"

enum { MOST_DESCRIBED = 4 };

/* `option` names the file to the tool. The library gets the first of its problems. */
static inline void parse_as(const char *flag, const uint8_t *data, size_t size)
{
    static dnnl_engine_t cpu;
    EXPECT(cpu || dnnl_engine_create(&cpu, dnnl_cpu, 0) == dnnl_success);
    dnnl_set_primitive_cache_capacity(0);
    char word[64];
    snprintf(word, sizeof word, "--%s=%s", flag, as_file(data, size));
    request r;
    const bool is_read = request_parse(1, &(char *){word}, &r);
    EXPECT(is_read || *last_error());
    for (int i = 0; is_read && i < r.problem_count && i < MOST_DESCRIBED; i++) {
        dnnl_primitive_desc_t pd;
        if (!r.problems[i].refusal && problem_describe(&r.problems[i], cpu, &pd) == dnnl_success)
            dnnl_primitive_desc_destroy(pd);
    }
    request_free(&r);
}
