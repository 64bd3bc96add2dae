/* The options that state a problem, under benchdnn's names. */
#pragma once

#include "parse/words.h"

typedef enum {
    OPTION_DIR,
    OPTION_PROP,
    OPTION_CFG,
    OPTION_DT,
    OPTION_SDT,
    OPTION_DDT,
    OPTION_ITER_DT,
    OPTION_SS_DT,
    OPTION_MDT,
    OPTION_BIA_DT,
    OPTION_BIA_MASK,
    OPTION_TAG,
    OPTION_STAG,
    OPTION_WTAG,
    OPTION_QTAG,
    OPTION_KTAG,
    OPTION_VTAG,
    OPTION_DTAG,
    OPTION_STAT_TAG,
    OPTION_STRIDES,
    OPTION_TRIVIAL_STRIDES,
    OPTION_RUNTIME_MASKS,
    OPTION_RUNTIME_MASK,
    OPTION_ENCODING,
    OPTION_GROUPED,
    OPTION_OFLAG,
    OPTION_CROSS_ENGINE,
    OPTION_INPLACE,
    OPTION_L,
    OPTION_T,
    OPTION_MB,
    OPTION_ALG,
    OPTION_ALPHA,
    OPTION_BETA,
    OPTION_AXIS,
    OPTION_FLAGS,
    OPTION_GROUP,
    OPTION_P,
    OPTION_EPS,
    OPTION_SUM_SCALES,
    OPTION_MASK,
    OPTION_SCALE,
    OPTION_WINDOW,
    OPTION_KEY_LENGTHS,
    OPTION_DIRECTION,
    OPTION_ACTIVATION,
    OPTION_PEEPHOLE,
    OPTION_PROJECTION,
    OPTION_SCALING,
    OPTION_SCALING_PROJ,
    OPTION_SKIP_NONLINEAR,
    /* Every primitive takes those from here on. */
    OPTION_POST_OPS,
    OPTION_SCALES,
    OPTION_ZERO_POINTS,
    OPTION_REDUCTIONS,
    OPTION_FPMATH,
    OPTION_ACCUMULATION,
    OPTION_DROPOUT,
    OPTION_ROUNDING,
    OPTION_SCRATCHPAD,
    OPTION_DETERMINISTIC,
    OPTION_COUNT
} option;

_Static_assert(OPTION_POST_OPS <= 64, "primitive_kind.options has a bit for each");

/* Bits of primitive_kind.options. */
#define TAKES(name) (UINT64_C(1) << OPTION_##name)
#define TAKES_WEIGHTS (TAKES(DT) | TAKES(BIA_DT) | TAKES(STAG) | TAKES(WTAG) | TAKES(DTAG))
#define TAKES_CONVERSION (TAKES(SDT) | TAKES(DDT) | TAKES(STAG) | TAKES(DTAG))

extern const char *const option_names[OPTION_COUNT];

/* '_' matches '-'. Returns OPTION_COUNT for a name that is no option. */
option find_option(const char *name);

/* A problem as text, wherever it was read. Each option has one value, or "" for its default. */
typedef struct {
    const char *descriptor;
    const char *option[OPTION_COUNT];
    bool has_run; /* it is from a log, so benchdnn's rules for skipping do not hold */
} statement;

/* One whose options all have their defaults. */
statement statement_of(const char *descriptor);

const char *option_or(const statement *s, option which, const char *fallback);
