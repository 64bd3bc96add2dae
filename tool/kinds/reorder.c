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

const primitive_kind reorder_kind = {
    .name = "reorder",
    .kind = dnnl_reorder,
    .options = TAKES_CONVERSION | TAKES(STRIDES) | TAKES(RUNTIME_MASK) | TAKES(OFLAG) |
               TAKES(CROSS_ENGINE),
    .parse = parse,
};
