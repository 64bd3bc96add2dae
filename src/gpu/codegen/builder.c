#include "gpu/codegen/builder.h"

#include "core/integers.h"
#include "ir/types.h"
#include "kernel_sources.h"

#include <stdio.h>
#include <string.h>

enum { FEW_ITEMS = 256 }; /* to a compute unit */
enum { SMALL_CONSTANT_BYTES = 64 << 10 };

/* Tiles overshoot their tensors, so a 32-bit index keeps some room. */
static const int64_t narrow_index_limit = INT32_MAX - (1 << 24);
/* AMD's hardware counts a launch's work-items in 32 bits, and so do some OpenCL drivers. */
static const int64_t items_along_an_axis = INT32_MAX;

/* The farthest that a sliding window strays from its source, in elements. */
static int64_t window_reach(const view *source, int first, const sliding_axis *spatial, int rank,
                            const int64_t *outputs)
{
    int64_t reach = 0;
    for (int i = 0; i < rank; i++) {
        const sliding_axis *axis = &spatial[i];
        reach += (axis->extent + imaxabs(axis->padding) + outputs[first + i] * axis->stride +
                  axis->taps * axis->dilation) *
                 max64(1, imaxabs(source->strides[first + i]));
    }
    return reach;
}

static int64_t largest_index(const step *s)
{
    const epilogue *e = &s->epilogue;
    int64_t largest = product(e->dims, e->rank);
    for (int v = 0; v < e->view_count; v++)
        largest = max64(largest, view_reach(&e->views[v], e->dims, e->rank));
    for (int v = 0; s->kind == STEP_ATTENTION && v < e->view_count; v++) {
        int64_t dims[ATTENTION_RANK];
        attention_dims(&s->attention, v, dims);
        largest = max64(largest, view_reach(&e->views[v], dims, ATTENTION_RANK));
    }
    if (s->kind == STEP_WINDOW) {
        const window_step *w = &s->window;
        largest =
            max64(largest, view_reach(&w->source, e->dims, e->rank) +
                               window_reach(&w->source, 1, w->spatial, w->spatial_rank, e->dims));
    }
    if (s->kind == STEP_WINDOW && s->window.op == WINDOW_ARGMAX_SUM) {
        const window_step *w = &s->window;
        largest =
            max64(largest, view_reach(&w->weights, e->dims, e->rank) +
                               window_reach(&w->weights, 1, w->spatial, w->spatial_rank, e->dims));
    }
    if (s->kind == STEP_WINDOW && s->window.op == WINDOW_WEIGHTED_SUM) {
        int64_t dims[MAX_RANK];
        memcpy(dims, e->dims, sizeof dims);
        for (int i = 0; i < s->window.spatial_rank; i++)
            dims[1 + i] = s->window.spatial[i].taps;
        largest = max64(largest, view_reach(&s->window.weights, dims, e->rank));
    }
    if (s->kind == STEP_CONTRACT || s->kind == STEP_QUANTIZED_CONTRACT) {
        const contract_step *c = &s->contract;
        int64_t a_dims[MAX_RANK], b_dims[MAX_RANK];
        contract_operand_dims(s, a_dims, b_dims);
        largest = max64(largest, view_reach(&c->a, a_dims, e->rank) +
                                     window_reach(&c->a, c->batch_rank + 1, c->spatial,
                                                  c->spatial_rank, e->dims));
        largest = max64(largest, view_reach(&c->b, b_dims, e->rank));
        largest = max64(largest, contract_shape(s).k);
    }
    if (s->kind == STEP_SPARSE) {
        const sparse_step *m = &s->sparse;
        const int64_t dims[] = {max64(m->rows, m->columns), m->lanes};
        largest = max64(view_reach(&m->dense, dims, 2), view_reach(&m->sums, dims, 2));
        largest = max64(largest, view_reach(&m->excesses, dims, 2));
        largest = max64(largest, max64(m->values.offset + 2 * m->entries, product(dims, 2)));
    }
    return largest;
}

bool needs_wide_index(const step *s)
{
    return largest_index(s) > narrow_index_limit;
}

void builder_init(builder *b, planner *p, const step *s)
{
    /* Products of s32 can pass even 64 bits, where rounding is better than wrapping. */
    const double largest_sum = largest_integer_sum(s);
    const bool has_f64 = step_has_f64(s) || (largest_sum >= 0x1p63 && p->target.device->has_f64);
    *b = (builder){p,
                   needs_wide_index(s),
                   has_f64,
                   largest_sum > INT32_MAX || find_integer_reduction(&s->epilogue.program),
                   .multiplies = s->kind == STEP_CONTRACT || s->kind == STEP_QUANTIZED_CONTRACT,
                   .call.options = ""};
}

void define(builder *b, const char *name, int64_t value)
{
    text_print(&b->defines, "#define %s %" PRId64 "\n", name, value);
}

void ask_for_large_registers(builder *b)
{
    define(b, "LARGE_REGISTERS", true);
    b->call.options = "-cl-intel-256-GRF-per-thread";
}

void include(builder *b, const char *source)
{
    text_append(&b->code, source);
}

/* Prints an expression for `value`: a parameter, or a constant once the parameters are full. */
static void print_word(builder *b, uint32_t value)
{
    const int room = b->planner->target.device->max_argument_bytes / 2 / (int)sizeof value;
    if (b->call.word_count >= min64(room, MAX_CALL_WORDS)) {
        text_print(&b->unpacking, "%" PRIu32 "u", value);
        return;
    }
    text_print(&b->unpacking, "p.words[%d]", b->call.word_count);
    b->call.words[b->call.word_count++] = value;
}

static void print_bits(builder *b, int64_t value, bool is_wide)
{
    text_print(&b->unpacking, is_wide ? "join_words(" : "(int)(");
    print_word(b, (uint32_t)value);
    if (is_wide) {
        text_print(&b->unpacking, ", ");
        print_word(b, (uint32_t)((uint64_t)value >> 32));
    }
    text_append(&b->unpacking, ")");
}

static void print_integer(builder *b, int64_t value, bool is_wide)
{
    print_bits(b, value, is_wide);
    text_append(&b->unpacking, ";\n");
}

static void print_index(builder *b, int64_t value, bool is_constant)
{
    if (is_constant)
        text_print(&b->unpacking, "%" PRId64 ";\n", value);
    else
        print_integer(b, value, b->has_wide_index);
}

static void declare_array(builder *b, const char *type, const char *name, int count)
{
    text_print(&b->fields, "    %s %s[%d];\n", type, name, count > 0 ? count : 1);
}

void pass_index(builder *b, const char *name, int64_t value)
{
    text_print(&b->fields, "    index_t %s;\n", name);
    text_print(&b->unpacking, "    args.%s = ", name);
    print_index(b, value, false);
}

typedef enum { BAKE_NONE, BAKE_ZERO_AND_ONE, BAKE_ALL } baking;

static void unpack_array(builder *b, const char *name, const int64_t *values, int count,
                         baking bake)
{
    for (int i = 0; i < count; i++) {
        text_print(&b->unpacking, "    args.%s[%d] = ", name, i);
        print_index(b, values[i],
                    bake == BAKE_ALL || (bake == BAKE_ZERO_AND_ONE && (uint64_t)values[i] <= 1));
    }
}

void pass_indices(builder *b, const char *name, const int64_t *values, int count)
{
    declare_array(b, "index_t", name, count);
    unpack_array(b, name, values, count, BAKE_NONE);
}

void pass_constants(builder *b, const char *name, const int64_t *values, int count)
{
    declare_array(b, "index_t", name, count);
    unpack_array(b, name, values, count, BAKE_ALL);
}

/* The multiplier and the shift with which quotient() divides any number under 2^31. */
static void unpack_divisor(builder *b, const char *member, int64_t value)
{
    text_print(&b->unpacking, "    args.%s.value = ", member);
    print_index(b, value, false);
    if (b->has_wide_index)
        return;
    const division by = division_by(value);
    text_print(&b->unpacking, "    args.%s.multiplier = ", member);
    print_integer(b, by.multiplier, false);
    text_print(&b->unpacking, "    args.%s.shift = ", member);
    print_integer(b, by.shift, false);
}

void pass_divisor(builder *b, const char *name, int64_t value)
{
    text_print(&b->fields, "    divisor %s;\n", name);
    unpack_divisor(b, name, value);
}

void pass_divisors(builder *b, const char *name, const int64_t *values, int count)
{
    declare_array(b, "divisor", name, count);
    for (int i = 0; i < count; i++) {
        char member[48];
        snprintf(member, sizeof member, "%s[%d]", name, i);
        unpack_divisor(b, member, values[i]);
    }
}

void pass_integers(builder *b, const char *name, const int64_t *values, int count)
{
    declare_array(b, "int64", name, count);
    for (int i = 0; i < count; i++) {
        text_print(&b->unpacking, "    args.%s[%d] = ", name, i);
        print_integer(b, values[i], true);
    }
}

void pass_reals(builder *b, const char *name, const double *values, int count)
{
    declare_array(b, "real", name, count);
    for (int i = 0; i < count; i++) {
        const float narrow = (float)values[i];
        int64_t bits = 0;
        memcpy(&bits, b->has_f64 ? (const void *)&values[i] : &narrow,
               b->has_f64 ? sizeof *values : sizeof narrow);
        text_print(&b->unpacking, "    args.%s[%d] = real_of_bits(", name, i);
        print_bits(b, bits, b->has_f64);
        text_append(&b->unpacking, ");\n");
    }
}

static int buffer_number(kernel_call *call, int slot)
{
    for (int i = 0; i < call->buffer_count; i++)
        if (call->slots[i] == slot)
            return i;
    call->slots[call->buffer_count] = slot;
    return call->buffer_count++;
}

static void declare_lanes(builder *b, dtype type, int width)
{
    const int bytes = dtype_size(type) * width;
    char element[24], declaration[128];
    snprintf(element, sizeof element, "stored_%s", dtype_name(type));
    const char *word = dtype_size(type) < 4 && bytes >= 4 ? "unsigned" : element;
    const char *chunk = bytes >= 16 ? "uint4" : bytes == 8 ? "uint2" : word;
    snprintf(declaration, sizeof declaration, "typedef LANES(%s, %d, %s, %s) lanes_%s_%d;\n",
             element, width, word, chunk, dtype_name(type), width);
    if (!b->types.chars || !strstr(b->types.chars, declaration))
        text_print(&b->types, "%s", declaration);
}

void pass_pointer(builder *b, const char *name, const view *v, int width)
{
    const char *type = dtype_name(v->type);
    text_print(&b->defines, "#define %s_type stored_%s\n", name, type);
    text_print(&b->defines, "#define %s_lanes lanes_%s_%d\n", name, type, width);
    text_print(&b->defines, "#define decode_%s decode_%s\n", name, type);
    declare_lanes(b, v->type, width);
    const int number = buffer_number(&b->call, v->slot);
    if (is_parameter(b->planner, v->slot)) {
        b->call.passing[number] = PASS_BY_VALUE;
        text_print(&b->fields, "    uint64 %s;\n", name);
        text_print(&b->unpacking, "    args.%s = buffer%d;\n", name, number);
        return;
    }
    text_print(&b->fields, "    GLOBAL %s_type *%s;\n", name, name);
    if (b->planner->target.device->language == LANGUAGE_OPENCL &&
        has_binding_offset(b->planner, v->slot))
        b->call.passing[number] = PASS_WITH_OFFSET;
    text_print(&b->unpacking, "    args.%s = (GLOBAL %s_type *)buffer%d + ", name, name, number);
    print_index(b, v->offset, v->offset == 0);
}

void pass_view(builder *b, const char *name, const view *v, int rank, int width)
{
    char strides[48];
    snprintf(strides, sizeof strides, "%s_strides", name);
    pass_pointer(b, name, v, width);
    declare_array(b, "index_t", strides, rank);
    unpack_array(b, strides, v->strides, rank, BAKE_ZERO_AND_ONE);
}

void pass_stride_table(builder *b, const char *name, const view *views, int count, int rank)
{
    text_print(&b->fields, "    index_t %s[%d][%d];\n", name, count, rank);
    for (int v = 0; v < count; v++) {
        char row[48];
        snprintf(row, sizeof row, "%s[%d]", name, v);
        unpack_array(b, row, views[v].strides, rank, BAKE_ZERO_AND_ONE);
    }
}

void pass_tensor_map(builder *b, const char *name, const view *v, const tensor_map_request *shape)
{
    text_print(&b->fields, "    const tensor_map *%s;\n", name);
    text_print(&b->unpacking, "    args.%s = &map%d;\n", name, b->call.map_count);
    b->call.maps[b->call.map_count++] =
        (mapped_tensor){*shape, v->slot, v->offset * dtype_size(v->type)};
}

void pass_order(builder *b)
{
    const planner *p = b->planner;
    b->is_reversed = p->task_count > 0 && !p->ran_in_reverse && !p->target.device->is_cpu;
    b->has_order = true;
    pass_index(b, "is_reversed", b->is_reversed);
}

static bool has_pdl(const device_info *device)
{
    return device->ptx_architecture >= HOPPER && device->language != LANGUAGE_OPENCL;
}

static void print_arguments(builder *b, text *source)
{
    text_take(source, &b->types);
    text_print(source, "typedef struct {\n");
    text_take(source, &b->fields);
    text_print(source, "} arguments;\n");
}

static void print_undefines(text *out, const text *defines)
{
    static const char keyword[] = "#define ";
    for (const char *at = defines->chars; at && (at = strstr(at, keyword));) {
        at += strlen(keyword);
        text_print(out, "#undef %.*s\n", (int)strcspn(at, " "), at);
    }
}

static const char *buffer_type(const builder *b, int number)
{
    return b->call.passing[number] == PASS_BY_VALUE ? "uint64 " : "GLOBAL char *";
}

void builder_end_prologue(builder *b)
{
    text *out = &b->prologue, inner = *out, ending = {0};
    *out = (text){0};
    text_append(out, "namespace prologue {\n");
    text_take(out, &inner);
    print_undefines(out, &b->defines);
    print_undefines(&ending, &b->defines);
    text_take(out, &b->defines);
    print_arguments(b, out);
    text_take(out, &b->code);
    text_append(out,
                "template <typename parameters> FUNCTION arguments unpack(const parameters &p");
    for (int i = 0; i < b->call.map_count; i++)
        text_print(out, ", const tensor_map &map%d", i);
    for (int i = 0; i < b->call.buffer_count; i++)
        text_print(out, ", %sbuffer%d", buffer_type(b, i), i);
    text_append(out, ")\n{\n    arguments args;\n");
    text_take(out, &b->unpacking);
    text_append(out, "    return args;\n}\n}\n");
    text_take(out, &ending);

    text_append(&b->fields, "    prologue::arguments first;\n");
    text_append(&b->unpacking, "    args.first = prologue::unpack(p");
    for (int i = 0; i < b->call.map_count; i++)
        text_print(&b->unpacking, ", map%d", i);
    for (int i = 0; i < b->call.buffer_count; i++)
        text_print(&b->unpacking, ", buffer%d", i);
    text_append(&b->unpacking, ");\n");
}

void ask_to_overlap(builder *b)
{
    b->overlaps = has_pdl(b->planner->target.device) && plan_overlap(b->planner);
}

/* Larger streams have pushed these out of the cache since the last run, and the kernel would miss
 * them one after another. */
static void prefetch_small_constants(builder *b)
{
    for (int i = 0; i < b->call.buffer_count; i++) {
        const int64_t size = constant_size(b->planner, b->call.slots[i]);
        if (size == 0 || size > SMALL_CONSTANT_BYTES)
            continue;
        text_print(&b->unpacking, "    prefetch_lines(buffer%d, ", i);
        print_word(b, (uint32_t)size);
        text_append(&b->unpacking, ");\n");
    }
}

static void print_entry(builder *b, const char *entry, bool has_spare_groups, text *source)
{
    text_print(source, "#line 1 \"entry\"\ntypedef struct { unsigned words[%d]; } parameters;\n",
               b->call.word_count);
    int offsets = 0;
    for (int i = 0; i < b->call.buffer_count; i++)
        offsets += b->call.passing[i] == PASS_WITH_OFFSET;
    if (offsets)
        text_print(source, "typedef struct { int64 bytes[%d]; } buffer_offsets;\n", offsets);
    text_print(source, "ENTRY %s(", entry);
    for (int i = 0; i < b->call.map_count; i++)
        text_print(source, "const __grid_constant__ tensor_map map%d, ", i);
    for (int i = 0; i < b->call.buffer_count; i++)
        text_print(source, "%sbuffer%d, ", buffer_type(b, i), i);
    text_print(source,
               "%sconst parameters p)\n{\n    DECLARE_SHARED(shared);\n    arguments args;\n",
               offsets ? "const buffer_offsets offsets, " : "");
    for (int i = 0, next = 0; i < b->call.buffer_count; i++)
        if (b->call.passing[i] == PASS_WITH_OFFSET)
            text_print(source, "    buffer%d += offsets.bytes[%d];\n", i, next++);
    text_take(source, &b->unpacking);
    if (has_pdl(b->planner->target.device))
        text_print(source, "    if (args.lets_next_start)\n        let_next_kernel_start();\n");
    if (has_spare_groups)
        text_print(source, "    if (group_id() < args.group_count)\n    ");
    text_print(source, "    run(&args, shared);\n%s}\n", b->overlaps ? "    end_overlap();\n" : "");
}

void print_dialect(text *source, const device_info *device, bool has_dynamic_shared)
{
    text_print(source, "#define IS_PROCESSOR %d\n", device->is_cpu);
    text_print(source, "#define PTX_ARCHITECTURE %d\n#define DYNAMIC_SHARED %d\n%s%s%s%s",
               device->ptx_architecture, has_dynamic_shared, source_dialect_cl, source_math_cl,
               source_conversions_h, source_formulas_h);
}

status builder_finish(builder *b, const char *entry, launch_shape shape)
{
    const int64_t groups = shape.groups[0];
    const int64_t rows = max64(ceil_div(groups, items_along_an_axis / shape.group_size[0]), 1);
    if (rows > 1 || b->has_order)
        pass_index(b, "group_count", groups);
    const device_info *device = b->planner->target.device;
    if (2 * groups > device->compute_units)
        b->planner->ran_in_reverse = b->is_reversed;
    const bool is_small = groups * shape.group_size[0] <= FEW_ITEMS * device->compute_units;
    const bool lets_next_start = b->lets_next_start || (is_small && !b->multiplies);
    if (has_pdl(device)) {
        pass_index(b, "lets_next_start", lets_next_start);
        define(b, "OVERLAPS", b->overlaps);
        prefetch_small_constants(b);
    }
    define(b, "HAS_F64", b->has_f64);
    define(b, "WIDE_INDEX", b->has_wide_index);
    define(b, "GROUP_SIZE", shape.group_size[0]);
    text source = {0};
    if (b->prologue.length && !b->defines.failed) /* it has hidden some of them */
        text_append(&b->prologue, b->defines.chars);
    text_take(&source, &b->defines);
    print_dialect(&source, b->planner->target.device, shape.dynamic_local_memory > 0);
    text_print(&source, "%s%s", source_derivatives_h, rows > 1 ? source_wide_grid_cl : "");
    text_take(&source, &b->prologue);
    print_arguments(b, &source);
    text_take(&source, &b->code);
    print_entry(b, entry, rows > 1, &source);

    if (b->has_f64 && !b->planner->target.device->has_f64) {
        text_free(&source);
        return decline("%s has no f64", b->planner->target.device->name);
    }

    shape.groups[0] = ceil_div(groups, rows);
    shape.groups[1] = rows;
    shape.groups[2] = shape.group_size[1] = shape.group_size[2] = 1;
    shape.waits_for_previous = shape.has_generated_arguments = true;
    b->planner->runs_ahead = b->lets_next_start || (lets_next_start && b->planner->runs_ahead);
    shape.leaves_local_memory = has_pdl(device) && (b->leaves_room || b->planner->runs_ahead);
    b->call.shape = shape;
    b->call.entry = entry;
    TRY(plan_kernel(b->planner, &b->call, &source));
    if (!lets_next_start)
        plan_allow_overlap(b->planner);
    return dnnl_success;
}

int64_t local_memory_room(const device_info *device)
{
    return max64(device->local_memory - RESERVED_LOCAL_BYTES, device->dynamic_local_memory);
}

bool has_large_units(const device_info *device)
{
    const int architecture = device->ptx_architecture;
    return architecture == AMPERE || (architecture >= HOPPER && architecture < 110);
}

int unit_local_memory(const device_info *device)
{
    if (device->dynamic_local_memory)
        return device->dynamic_local_memory + RESERVED_LOCAL_BYTES;
    const int architecture = device->ptx_architecture;
    return (architecture < AMPERE      ? 64
            : !has_large_units(device) ? 100
            : architecture == AMPERE   ? 164
                                       : 228)
           << 10;
}

bool moves_as_vector(const planner *p, const view *v, const int64_t *dims, int rank, int axis,
                     int width)
{
    const int64_t grain = min64(width, BUFFER_ALIGNMENT / dtype_size(v->type));
    if (width == 1 || v->strides[axis] != 1 || v->offset % grain != 0 ||
        !is_slot_aligned(p, v->slot))
        return false;
    for (int other = 0; other < rank; other++)
        if (other != axis && dims[other] > 1 && v->strides[other] % grain != 0)
            return false;
    return true;
}
