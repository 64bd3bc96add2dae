#include "parse/options.h"

const char *const option_names[OPTION_COUNT] = {
    [OPTION_DIR] = "dir",
    [OPTION_PROP] = "prop",
    [OPTION_CFG] = "cfg",
    [OPTION_DT] = "dt",
    [OPTION_SDT] = "sdt",
    [OPTION_DDT] = "ddt",
    [OPTION_ITER_DT] = "iter-dt",
    [OPTION_SS_DT] = "ss_dt",
    [OPTION_MDT] = "mdt",
    [OPTION_BIA_DT] = "bia-dt",
    [OPTION_BIA_MASK] = "bia_mask",
    [OPTION_TAG] = "tag",
    [OPTION_STAG] = "stag",
    [OPTION_WTAG] = "wtag",
    [OPTION_QTAG] = "qtag",
    [OPTION_KTAG] = "ktag",
    [OPTION_VTAG] = "vtag",
    [OPTION_DTAG] = "dtag",
    [OPTION_STAT_TAG] = "stat_tag",
    [OPTION_STRIDES] = "strides",
    [OPTION_TRIVIAL_STRIDES] = "trivial-strides",
    [OPTION_RUNTIME_MASKS] = "runtime_dims_masks",
    [OPTION_RUNTIME_MASK] = "runtime_dim_mask",
    [OPTION_ENCODING] = "encoding",
    [OPTION_GROUPED] = "grouped",
    [OPTION_OFLAG] = "oflag",
    [OPTION_CROSS_ENGINE] = "cross-engine",
    [OPTION_INPLACE] = "inplace",
    [OPTION_L] = "l",
    [OPTION_T] = "t",
    [OPTION_MB] = "mb",
    [OPTION_ALG] = "alg",
    [OPTION_ALPHA] = "alpha",
    [OPTION_BETA] = "beta",
    [OPTION_AXIS] = "axis",
    [OPTION_FLAGS] = "flags",
    [OPTION_GROUP] = "group",
    [OPTION_P] = "p",
    [OPTION_EPS] = "eps",
    [OPTION_SUM_SCALES] = "scales",
    [OPTION_MASK] = "mask",
    [OPTION_SCALE] = "scale",
    [OPTION_WINDOW] = "window",
    [OPTION_KEY_LENGTHS] = "with-key-lengths",
    [OPTION_DIRECTION] = "direction",
    [OPTION_ACTIVATION] = "activation",
    [OPTION_PEEPHOLE] = "with-peephole",
    [OPTION_PROJECTION] = "with-projection",
    [OPTION_SCALING] = "scaling",
    [OPTION_SCALING_PROJ] = "scaling-proj",
    [OPTION_SKIP_NONLINEAR] = "skip-nonlinear",
    [OPTION_POST_OPS] = "attr-post-ops",
    [OPTION_SCALES] = "attr-scales",
    [OPTION_ZERO_POINTS] = "attr-zero-points",
    [OPTION_REDUCTIONS] = "attr-precomputed-reductions",
    [OPTION_FPMATH] = "attr-fpmath",
    [OPTION_ACCUMULATION] = "attr-acc-mode",
    [OPTION_DROPOUT] = "attr-dropout",
    [OPTION_ROUNDING] = "attr-rounding-mode",
    [OPTION_SCRATCHPAD] = "attr-scratchpad",
    [OPTION_DETERMINISTIC] = "attr-deterministic",
};

option find_option(const char *name)
{
    option which = 0;
    while (which < OPTION_COUNT && !same_name(name, option_names[which]))
        which++;
    return which;
}

statement statement_of(const char *descriptor)
{
    statement s = {descriptor};
    for (int i = 0; i < OPTION_COUNT; i++)
        s.option[i] = "";
    return s;
}

const char *option_or(const statement *s, option which, const char *fallback)
{
    return *s->option[which] ? s->option[which] : fallback;
}
