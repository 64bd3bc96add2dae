/* What the kernels of depthwise convolutions share. A work-item has CHANNELS neighbouring channels
 * of a tile of TILE_H x TILE_W positions, and all their taps. It reads each element of the source
 * that they reach once, and offers it to them all.
 *
 * Under a dilation, a tile's positions lie `spacings` apart, so that their taps still coincide. The
 * elements that they reach are then a grid of REACH(H) x REACH(W), `pitches` apart. */

#if TRANSPOSED
#define REACH(A) ((TILE_##A - 1 + SHIFT_##A) / STEP_##A + BACK(A) + 1)
#define BACK(A) ((TAPS_##A - 1) / STEP_##A)
#define TAP(A, position, element) ((position) + SHIFT_##A - ((element)-BACK(A)) * STEP_##A)
#else
#define REACH(A) ((TILE_##A - 1) * STEP_##A + TAPS_##A)
#define TAP(A, position, element) ((element) - (position)*STEP_##A)
#endif

typedef struct {
    index_t image, channel;
    index_t first[2], source[2]; /* the first position, and the first element that it reaches */
} tile;

typedef accumulator channel_values[CHANNELS];

/* Takes the tile's place in its image off `number`. */
FUNCTION void take_tile(const arguments *args, index_t *number, tile *t)
{
    UNROLL
    for (int axis = 1; axis >= 0; axis--) {
        index_t block = take_digit(number, args->tiles[axis]);
        const index_t phase = IS_DILATED ? take_digit(&block, args->spacings[axis]) : 0;
        t->first[axis] = phase + block * args->spacings[axis].value * (axis ? TILE_W : TILE_H);
        t->source[axis] =
            args->starts[axis] + phase * args->phase_steps[axis] + block * args->block_steps[axis];
    }
}

FUNCTION index_t position_of(const arguments *args, const tile *t, int axis, int number)
{
    return t->first[axis] + number * (IS_DILATED ? args->spacings[axis].value : 1);
}

FUNCTION index_t element_of(const arguments *args, const tile *t, int axis, int number)
{
    return t->source[axis] + number * (IS_DILATED ? args->pitches[axis] : 1);
}

FUNCTION bool is_in_source(const arguments *args, const tile *t, int axis, int number)
{
    return (unsigned_index)element_of(args, t, axis, number) <
           (unsigned_index)args->source_extents[axis];
}

#define ELEMENT(name, t, y, x)                                                                     \
    (args->name + ((t)->image * args->name##_strides[0] + (t)->channel * args->name##_strides[3] + \
                   (y)*args->name##_strides[1] + (x)*args->name##_strides[2]))

/* NVIDIA's compiler would otherwise work out each address from nothing, and pass each lane of a
 * word through a condition on its own. */
#if PTX_ARCHITECTURE && !defined __OPENCL_VERSION__
#define KEEP_POINTER(pointer)                  \
    do {                                       \
        asm("" : "+l"(pointer));               \
        __builtin_assume(__isGlobal(pointer)); \
    } while (0)
#define KEEP_WORD(word) asm("" : "+r"(word))
#else
#define KEEP_POINTER(pointer)
#define KEEP_WORD(word)
#endif

/* Gives zeros unless the element exists. */
#define LOAD_CHANNELS(name, to, from, exists)                                                     \
    do {                                                                                          \
        enum { PER_WORD_ = CHANNELS / LENGTH(((name##_lanes *)0)->words) };                       \
        GLOBAL const name##_type *from_ = from;                                                   \
        union {                                                                                   \
            name##_lanes lanes;                                                                   \
            unsigned words[MAX(sizeof(name##_lanes) / 4, 1)];                                     \
        } in_;                                                                                    \
        UNROLL                                                                                    \
        for (int w_ = 0; w_ < LENGTH(in_.words); w_++)                                            \
            in_.words[w_] = 0;                                                                    \
        if (exists)                                                                               \
            LOAD_LANES(name##_lanes, in_.lanes, from_, args->name##_strides[3], CHANNELS,         \
                       name##_is_vector);                                                         \
        UNROLL                                                                                    \
        for (int w_ = 0; w_ < LENGTH(in_.words) && PER_WORD_ > 1; w_++)                           \
            KEEP_WORD(in_.words[w_]);                                                             \
        UNROLL                                                                                    \
        for (int c_ = 0; c_ < CHANNELS; c_++)                                                     \
            (to)[c_] = decode_##name(                                                             \
                PER_WORD_ > 1                                                                     \
                    ? (name##_type)(in_.words[c_ / PER_WORD_] >> c_ % PER_WORD_ * 32 / PER_WORD_) \
                    : in_.lanes.lane[c_]);                                                        \
    } while (0)

/* Adds source times taps to the positions, or for a GRADIENT, source times positions to the taps.
 */
FUNCTION void multiply_tile(const arguments *args, const tile *t,
                            channel_values positions[TILE_H][TILE_W],
                            channel_values taps[TAPS_H][TAPS_W])
{
    UNROLL
    for (int y = 0; y < REACH(H); y++) {
        GLOBAL const source_type *line =
            ELEMENT(source, t, element_of(args, t, 0, y), t->source[1]);
        const index_t pitch = (IS_DILATED ? args->pitches[1] : 1) * args->source_strides[2];
        KEEP_POINTER(line);
        channel_values source[REACH(W)];
        UNROLL
        for (int x = 0; x < REACH(W); x++)
            LOAD_CHANNELS(source, source[x], line + (int64)x * pitch,
                          is_in_source(args, t, 0, y) & is_in_source(args, t, 1, x));
        UNROLL
        for (int h = 0; h < TILE_H; h++) {
            const int tap_h = TAP(H, h, y);
            if (tap_h < 0 || tap_h >= TAPS_H)
                continue;
            UNROLL
            for (int i = 0; i < REACH(W) * TILE_W * CHANNELS; i++) {
                const int x = i / CHANNELS / TILE_W, w = i / CHANNELS % TILE_W, c = i % CHANNELS;
                const int tap_w = TAP(W, w, x);
                if (tap_w >= 0 && tap_w < TAPS_W && GRADIENT)
                    taps[tap_h][tap_w][c] += source[x][c] * positions[h][w][c];
                else if (tap_w >= 0 && tap_w < TAPS_W)
                    positions[h][w][c] += source[x][c] * taps[tap_h][tap_w][c];
            }
        }
    }
}
