#include "fit_cases.h"

#include "parse/request.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fit_cases {
    dnnl_engine_t engine;
    cJSON *measured; /* the implementations of each problem */
    request *requests;
    int count;
};

static cJSON *read_json(const char *name)
{
    FILE *file = fopen(name, "re");
    char *text = NULL;
    cJSON *json = file && getdelim(&text, &(size_t){0}, 0, file) > 0 ? cJSON_Parse(text) : NULL;
    if (file)
        fclose(file);
    free(text);
    return json;
}

static const char *text_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
    return text ? text : "";
}

static bool add_case(fit_cases *cases, const cJSON *measured)
{
    enum { MOST_WORDS = 64 };
    char line[1024], *rest = line, *words[MOST_WORDS];
    int count = 0;
    snprintf(line, sizeof line, "--%s %s", text_of(measured, "setup"), text_of(measured, "case"));
    while (rest && count < MOST_WORDS)
        words[count++] = strsep(&rest, " ");
    cases->requests = allocated(reallocarray(cases->requests, cases->count + 1, sizeof(request)));
    cJSON_AddItemToArray(cases->measured,
                         cJSON_Duplicate(cJSON_GetObjectItem(measured, "implementations"), true));
    return request_parse(count, words, &cases->requests[cases->count++]);
}

static bool add_file(fit_cases *cases, const char *name)
{
    cJSON *report = read_json(name);
    bool ok = report || fail_with("%s holds no JSON", name);
    const cJSON *measured;
    cJSON_ArrayForEach(
        measured,
        cJSON_GetObjectItem(report, "cases")) if (ok && strncmp(text_of(measured, "implementation"),
                                                                "hopper:", strlen("hopper:")) == 0)
        ok = add_case(cases, measured);
    cJSON_Delete(report);
    return ok;
}

fit_cases *fit_cases_read(int count, char *const *files)
{
    fit_cases *cases = allocated(calloc(1, sizeof *cases));
    cases->measured = allocated(cJSON_CreateArray());
    bool ok = succeeded(dnnl_set_primitive_cache_capacity(0)) &&
              succeeded(dnnl_engine_create(&cases->engine, dnnl_gpu, 0));
    for (int i = 0; i < count && ok; i++)
        ok = add_file(cases, files[i]);
    if (ok && (cases->count > 0 || fail_with("no file has a case of Hopper's contract kernel")))
        return cases;
    fprintf(stderr, "%s\n", last_error());
    fit_cases_free(cases);
    return NULL;
}

void fit_cases_free(fit_cases *cases)
{
    for (int i = 0; i < cases->count; i++)
        request_free(&cases->requests[i]);
    if (cases->engine)
        dnnl_engine_destroy(cases->engine);
    cJSON_Delete(cases->measured);
    free(cases->requests);
    free(cases);
}

/* A choice that was not measured counts as the slowest that was. */
static double regret_of(const problem *p, dnnl_engine_t engine, const cJSON *implementations)
{
    dnnl_primitive_desc_t description = NULL;
    const char *name = "";
    if (problem_describe(p, engine, &description) == dnnl_success)
        dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, (void *)&name);
    double chosen = NAN, fastest = NAN, slowest = NAN;
    const cJSON *entry;
    cJSON_ArrayForEach(entry, implementations)
    {
        const double time = cJSON_GetNumberValue(cJSON_GetObjectItem(entry, "us"));
        fastest = fmin(fastest, time);
        slowest = fmax(slowest, time);
        chosen = strcmp(text_of(entry, "name"), name) == 0 ? time : chosen;
    }
    if (description)
        dnnl_primitive_desc_destroy(description);
    return isnan(fastest) ? 0 : log(fmin(chosen, slowest) / fastest);
}

double mean_regret(const fit_cases *cases)
{
    double total = 0;
    const cJSON *implementations = cases->measured->child;
    for (int i = 0; i < cases->count; i++, implementations = implementations->next)
        total += regret_of(cases->requests[i].problems, cases->engine, implementations);
    return total / cases->count;
}
