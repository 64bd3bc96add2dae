#include "core/thread_state.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { MXCSR_FLAGS = 0x3f, MXCSR_DEFAULT = 0x1f80 };
#endif

float_state float_state_enter(void)
{
    float_state saved = {0};
#ifdef __x86_64__
    /* Saving the whole x87 environment would take as long as a small execution. */
    saved.mxcsr = _mm_getcsr();
    saved.had_default_modes =
        (saved.mxcsr & ~MXCSR_FLAGS) == MXCSR_DEFAULT && fegetround() == FE_TONEAREST;
    if (saved.had_default_modes)
        return saved;
#endif
    fegetenv(&saved.environment);
    fesetenv(FE_DFL_ENV);
    return saved;
}

void float_state_leave(const float_state *saved)
{
#ifdef __x86_64__
    if (saved->had_default_modes) {
        if (_mm_getcsr() != saved->mxcsr)
            _mm_setcsr(saved->mxcsr);
        return;
    }
#endif
    fesetenv(&saved->environment);
}

static _Atomic(locale_t) c_locale;

thread_state thread_state_enter(void)
{
    /* The C locale is a static object of libc, so threads that race here leak nothing. */
    if (!c_locale)
        c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return (thread_state){float_state_enter(), uselocale(c_locale)};
}

void thread_state_leave(const thread_state *saved)
{
    uselocale(saved->locale);
    float_state_leave(&saved->floats);
}
