#include "parse/operands.h"

static bool parse(const statement *s, problem *p)
{
    static const choice copies[] = {
        {"none"}, {"cpu2gpu", DNNL_ARG_SRC}, {"gpu2cpu", DNNL_ARG_DST}, {0}};
    const char *flags = s->option[OPTION_OFLAG];
    int on_host;
    if (!parse_choice(s->option[OPTION_CROSS_ENGINE], "copy between engines", copies, &on_host) ||
        !add_converted_operands(s, p, "abx"))
        return false;
    if (on_host)
        problem_operand(p, on_host)->is_on_host = true;
    return !*flags || same_word(flags, "none") ||
           refuse_with("--oflag is not supported: the library's weights carry no compensation");
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    return dnnl_reorder_primitive_desc_create(
        out, problem_layout(p, DNNL_ARG_SRC),
        operand_engine(problem_operand(p, DNNL_ARG_SRC), engine), problem_layout(p, DNNL_ARG_DST),
        operand_engine(problem_operand(p, DNNL_ARG_DST), engine), p->attributes);
}

const primitive_kind reorder_kind = {
    .name = "reorder",
    .options = TAKES_CONVERSION | TAKES(STRIDES) | TAKES(RUNTIME_MASK) | TAKES(OFLAG) |
               TAKES(CROSS_ENGINE),
    .parse = parse,
    .describe = describe,
};
