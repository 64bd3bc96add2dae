#include "support/guarded.h"

#include "support/elements.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GUARD_BYTES = 4096,
    NOT_A_NUMBER = 0xff, /* in every float type, so a stray read spoils the result */
    OUTPUT_GUARD = 0xa5, /* unlike the inputs' guards, so copying one over the other shows */
    INTEGER_POISON = 0x5a,
};

/* Where a descriptor puts its elements, learnt through its queries. */
typedef struct {
    int rank, block_count;
    int64_t first;
    const dnnl_dims_t *padded_dims, *strides, *block_sizes, *block_axes;
} placement;

static dnnl_status_t query_placement(const library *lib, const_dnnl_memory_desc_t desc,
                                     placement *at)
{
    RETURN_UNLESS_OK(lib->memory_desc_query(desc, dnnl_query_ndims_s32, &at->rank));
    RETURN_UNLESS_OK(lib->memory_desc_query(desc, dnnl_query_submemory_offset_s64, &at->first));
    RETURN_UNLESS_OK(lib->memory_desc_query(desc, dnnl_query_padded_dims, &at->padded_dims));
    RETURN_UNLESS_OK(lib->memory_desc_query(desc, dnnl_query_strides, &at->strides));
    RETURN_UNLESS_OK(lib->memory_desc_query(desc, dnnl_query_inner_nblks_s32, &at->block_count));
    RETURN_UNLESS_OK(lib->memory_desc_query(desc, dnnl_query_inner_blks, &at->block_sizes));
    return lib->memory_desc_query(desc, dnnl_query_inner_idxs, &at->block_axes);
}

static int64_t axis_offset(const placement *at, int axis, int64_t index)
{
    int64_t offset = 0, stride = 1;
    for (int block = at->block_count - 1; block >= 0; block--) {
        const int64_t size = (*at->block_sizes)[block];
        if ((*at->block_axes)[block] == axis) {
            offset += index % size * stride;
            index /= size;
        }
        stride *= size;
    }
    return offset + index * (*at->strides)[axis];
}

static int64_t *list_offsets(const placement *at, const int64_t *dims, int64_t *count)
{
    *count = 1;
    for (int axis = 0; axis < at->rank; axis++)
        *count *= dims[axis];
    int64_t *offsets = allocate(*count, sizeof *offsets), listed = 1;
    offsets[0] = at->first;
    for (int axis = at->rank - 1; axis >= 0 && *count; listed *= dims[axis--])
        for (int64_t index = 1; index < dims[axis]; index++) {
            const int64_t shift = axis_offset(at, axis, index);
            for (int64_t i = 0; i < listed; i++)
                offsets[index * listed + i] = offsets[i] + shift;
        }
    return offsets;
}

/* Lists the offsets, and extends `end` over them: a descriptor's size omits its offset. */
static dnnl_status_t locate_elements(guarded *g, const operand *o, const_dnnl_memory_desc_t desc)
{
    placement at;
    RETURN_UNLESS_OK(query_placement(g->lib, desc, &at));
    g->offsets = list_offsets(&at, o->dims, &g->count);
    if (at.block_count)
        g->padded_offsets = list_offsets(&at, *at.padded_dims, &g->padded_count);
    const int64_t last = g->padded_count ? g->padded_offsets[g->padded_count - 1]
                         : g->count      ? g->offsets[g->count - 1]
                                         : -1;
    const size_t end = g->start + (last + 1) * element_size(g->type);
    g->end = end > g->end ? end : g->end;
    return dnnl_success;
}

static void set_elements(const guarded *g, uint8_t *buffer, const int64_t *offsets, int64_t count,
                         int byte)
{
    const int size = element_size(g->type);
    for (int64_t i = 0; i < count; i++)
        memset(buffer + g->start + offsets[i] * size, byte, size);
}

static void paint_image(guarded *g, const double *values)
{
    g->image = allocate(g->size, 1);
    memset(g->image, g->is_output ? OUTPUT_GUARD : NOT_A_NUMBER, g->size);
    if (g->is_opaque)
        memset(g->image + g->start, NOT_A_NUMBER, g->end - g->start);
    else if (!values)
        set_elements(g, g->image, g->offsets, g->count,
                     element_is_integer(g->type) ? INTEGER_POISON : NOT_A_NUMBER);
    else {
        const int size = element_size(g->type);
        set_elements(g, g->image, g->padded_offsets, g->padded_count, 0);
        for (int64_t i = 0; i < g->count; i++)
            element_store(g->type, g->image + g->start + g->offsets[i] * size, values[i]);
    }
}

/* Generated code is hidden from the sanitizers, so only a fault shows that it reads too far. */
static void *map_before_fence(guarded *g)
{
    const size_t page = sysconf(_SC_PAGESIZE), room = (g->size + page - 1) / page * page;
    g->pages_size = room + page;
    g->pages =
        mmap(NULL, g->pages_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (g->pages == MAP_FAILED || mprotect(g->pages + room, page, PROT_NONE) != 0)
        abort();
    return g->pages + room - g->size;
}

static dnnl_status_t upload_image(guarded *g, dnnl_engine_t engine, void *handle)
{
    dnnl_memory_desc_t bytes;
    RETURN_UNLESS_OK(
        g->lib->memory_desc_create_with_tag(&bytes, 1, (dnnl_dims_t){g->size}, dnnl_u8, dnnl_a));
    const dnnl_status_t status = g->lib->memory_create(&g->buffer, bytes, engine, handle);
    g->lib->memory_desc_destroy(bytes);
    RETURN_UNLESS_OK(status);
    void *mapped;
    RETURN_UNLESS_OK(g->lib->memory_map_data(g->buffer, &mapped));
    memcpy(mapped, g->image, g->size);
    return g->lib->memory_unmap_data(g->buffer, mapped);
}

dnnl_status_t guarded_create(guarded *g, const device *d, const operand *o,
                             const_dnnl_memory_desc_t desc, const double *values)
{
    *g = (guarded){d->lib, o->key, o->type, o->is_output, .is_opaque = o->rank == 0};
    /* A cl_mem cannot be advanced. There, only sub-memories have something in front of them. */
    if (d->handles_are_addresses || o->on_host)
        g->start = GUARD_BYTES + (o->misaligned ? element_size(o->type) : 0);
    g->end = g->start + d->lib->memory_desc_get_size(desc);
    if (!g->is_opaque)
        RETURN_UNLESS_OK(locate_elements(g, o, desc));
    g->size = g->end + (o->ends_page ? 0 : GUARD_BYTES);
    paint_image(g, values);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *handle = o->ends_page ? map_before_fence(g) : DNNL_MEMORY_ALLOCATE;
    RETURN_UNLESS_OK(upload_image(g, operand_engine(o, d), handle));
    RETURN_UNLESS_OK(d->lib->memory_get_data_handle(g->buffer, &handle));
    return d->lib->memory_create(&g->memory, desc, operand_engine(o, d), (char *)handle + g->start);
}

static const char *region_name(const guarded *g, size_t byte)
{
    if (byte < g->start)
        return "the guard in front";
    if (byte >= g->end)
        return "the guard behind";
    if (!g->is_output)
        return "an input";
    return g->image[byte] == 0 ? "padding, which must be zero" : "a gap between elements";
}

static void report_changes(const guarded *g, const uint8_t *after, findings *found)
{
    size_t first = 0, changed = 0;
    for (size_t i = 0; i < g->size; i++)
        if (after[i] != g->image[i] && changed++ == 0)
            first = i;
    findings_add(found, "    %s: %zu stray bytes; the first is 0x%02x at byte %td of %zu, in %s\n",
                 argument_name(g->key).text, changed, after[first], (ptrdiff_t)(first - g->start),
                 g->end - g->start, region_name(g, first));
}

/* Takes an output's values, and makes the image what the buffer should now be. */
static double *collect_output(guarded *g, const uint8_t *after)
{
    const int size = element_size(g->type);
    double *values = allocate(g->count, sizeof *values);
    set_elements(g, g->image, g->padded_offsets, g->padded_count, 0);
    for (int64_t i = 0; i < g->count; i++) {
        const size_t byte = g->start + g->offsets[i] * size;
        values[i] = element_load(g->type, after + byte);
        memcpy(g->image + byte, after + byte, size);
    }
    return values;
}

dnnl_status_t guarded_inspect(guarded *g, double **values, findings *found)
{
    void *mapped;
    RETURN_UNLESS_OK(g->lib->memory_map_data(g->buffer, &mapped));
    const uint8_t *after = mapped;
    if (g->is_opaque)
        memcpy(g->image + g->start, after + g->start, g->end - g->start);
    else if (g->is_output)
        *values = collect_output(g, after);
    if (memcmp(after, g->image, g->size) != 0)
        report_changes(g, after, found);
    return g->lib->memory_unmap_data(g->buffer, mapped);
}

void guarded_destroy(guarded *g)
{
    if (g->memory)
        g->lib->memory_destroy(g->memory);
    if (g->buffer)
        g->lib->memory_destroy(g->buffer);
    if (g->pages)
        munmap(g->pages, g->pages_size);
    free(g->offsets);
    free(g->padded_offsets);
    free(g->image);
}
