#include "commands/self_test.h"

#include "commands/info.h"
#include "measure/engines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Between them, these reach every family of self-tested kernels, and the commonest portable ones.
 * Each # becomes a random size, and each % one that is a multiple of 16. A letter after either
 * names the size, so that it can appear again. */
static const char problems[] =
    "--matmul --stag=ab --wtag=ab,ba --dtag=ab --dt=f32,f16,bf16,s8:s8:s32,u8:s8:f32 #mx%k:%kx%n "
    "--reset --matmul --dt=f16 --bia-dt=f32 --bia_mask=4 --attr-post-ops=sum+gelu_erf "
    "3x#mx#k:3x#kx#n "
    "--reset --conv --dir=FWD_I --stag=axb --dtag=axb --dt=f32,bf16,u8:s8:f32 --attr-post-ops=relu "
    "mb2ic%cih7iw9oc#okh3kw3ph1pw1 "
    "--reset --conv --dt=bf16 --dir=BWD_D,BWD_W mb2ic#cih7iw9oc%okh3kw3sh2sw2ph1pw1 "
    "--reset --matmul --wtag=ba --attr-fpmath=tf32 #mx%k:%kx%n "
    "--reset --matmul --wtag=ba --dt=f8_e4m3:f8_e4m3:f32,f16:s4:f16 9x128:128x%n "
    "--reset --conv --dir=FWD_I --dt=f16 mb2ic3ih19oc%okh3ph1 "
    "--reset --attention --dt=f16 1x2x#qx32:1x2x#kx32 "
    "--reset --softmax --sdt=f32,f16 #rx%c "
    "--reset --lnorm --dir=FWD_I --dt=bf16 --flags=CH #rx%c "
    "--reset --bnorm --dt=f32 --dir=FWD_D --tag=nhwc mb3ic%cih5 "
    "--reset --pool --dir=FWD_I --tag=nhwc mb2ic#cih12kh3sh2ph1 "
    "--reset --eltwise --alg=gelu_erf #rx#c "
    "--reset --reorder --sdt=f32 --ddt=f16 --stag=ab --dtag=ba #rx#c";

static int draw_size(uint64_t seed, int problem_number, char name, int multiple)
{
    unsigned short state[3] = {seed >> 16, seed, problem_number << 8 | name};
    nrand48(state); /* the first is much like the seed */
    return (int)(64 + nrand48(state) % 200) / multiple * multiple;
}

/* The result is from malloc(). */
static char *draw_problems(uint64_t seed)
{
    char *drawn = allocated(calloc(2, sizeof problems)), *end = drawn;
    int word = 0;
    for (const char *at = problems; *at; at++) {
        word += *at == ' ';
        const int multiple = *at == '#' ? 1 : *at == '%' ? 16 : 0;
        if (multiple)
            end += sprintf(end, "%d", draw_size(seed, word, *++at, multiple));
        else
            *end++ = *at;
    }
    return drawn;
}

bool asks_for_self_test(int count, char *const *words)
{
    for (int i = 0; i < count; i++)
        if (!after_prefix(words[i], "--engine=") && !after_prefix(words[i], "--seed=") &&
            !after_prefix(words[i], "--impls="))
            return false;
    return true;
}

static int print_report(const char *engine_name, int64_t seed, int code)
{
    dnnl_engine_t engine;
    const int opened = engine_open(engine_name, &engine);
    if (opened)
        return give_up(opened);
    printf("\n%s, seed %" PRId64 ", on ", dnnl_version()->hash, seed);
    const bool is_sound = print_device(engine) && code == 0;
    dnnl_engine_destroy(engine);
    puts(is_sound ? "All is right." : "Please paste all of this into a bug report.");
    return is_sound ? 0 : EXIT_PROBLEM_FAILED;
}

int self_test_run(int count, char *const *words, measure_function *measure)
{
    int64_t seed = 1;
    const char *engine = "";
    for (int i = 0; i < count; i++) {
        const char *number = after_prefix(words[i], "--seed="),
                   *name = after_prefix(words[i], "--engine=");
        if (number && !parse_integer(number, 0, UINT32_MAX, &seed))
            return give_up(EXIT_BAD_INPUT);
        engine = name ? name : engine;
    }

    char *drawn = draw_problems(seed), *rest = drawn;
    char **all = allocated(calloc(count + sizeof problems, sizeof *all));
    int total = 0;
    for (int i = 0; i < count; i++)
        if (!after_prefix(words[i], "--seed="))
            all[total++] = words[i];
    while ((all[total] = strsep(&rest, " ")))
        total++;
    const int code = sweep_run(total, all, measure);
    free(all);
    free(drawn);
    return code == 0 || code == EXIT_PROBLEM_FAILED ? print_report(engine, seed, code) : code;
}
