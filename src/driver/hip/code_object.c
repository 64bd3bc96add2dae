/* The description is a MessagePack map in a note, as LLVM's guide to the AMDGPU back end has it. */
#include "driver/hip/code_object.h"

#include "core/integers.h"

#include <elf.h>
#include <string.h>

enum { METADATA_NOTE = 32 };

typedef struct {
    const uint8_t *at, *end;
} cursor;

/* `size` counts a text's bytes, a list's items or a map's pairs, or is a number's value. */
typedef struct {
    enum { BROKEN, NUMBER, TEXT, LIST, MAP } kind;
    uint64_t size;
    cursor rest; /* what follows its head */
} item;

static item with_size_after(int kind, int bytes, cursor c)
{
    uint64_t size = 0;
    if (c.end - c.at < bytes)
        return (item){BROKEN};
    while (bytes-- > 0)
        size = size << 8 | *c.at++;
    return (item){kind, size, c};
}

static item read_head(cursor c)
{
    if (c.at == c.end)
        return (item){BROKEN};
    const uint8_t tag = *c.at++;
    /* clang-format off */
    switch (tag) {
    case 0x00 ... 0x7f: return (item){NUMBER, tag, c};
    case 0x80 ... 0x8f: return (item){MAP, tag & 0x0f, c};
    case 0x90 ... 0x9f: return (item){LIST, tag & 0x0f, c};
    case 0xa0 ... 0xbf: return (item){TEXT, tag & 0x1f, c};
    case 0xc2 ... 0xc3: return (item){NUMBER, tag & 1, c};
    case 0xcc ... 0xcf: return with_size_after(NUMBER, 1 << (tag - 0xcc), c);
    case 0xd9 ... 0xdb: return with_size_after(TEXT, 1 << (tag - 0xd9), c);
    case 0xdc ... 0xdd: return with_size_after(LIST, 2 << (tag - 0xdc), c);
    case 0xde ... 0xdf: return with_size_after(MAP, 2 << (tag - 0xde), c);
    default: return (item){BROKEN};
    }
    /* clang-format on */
}

static item read_item(cursor c)
{
    const item it = read_head(c);
    const bool fits = it.kind == NUMBER || it.size <= (uint64_t)(it.rest.end - it.rest.at);
    return fits ? it : (item){BROKEN};
}

/* The item after `it` and all that it holds. */
static item next_item(item it)
{
    for (uint64_t left = 1; left > 0 && it.kind != BROKEN; left--) {
        left += it.kind == LIST ? it.size : it.kind == MAP ? 2 * it.size : 0;
        it.rest.at += it.kind == TEXT ? it.size : 0;
        it = read_item(it.rest);
    }
    return it;
}

static bool starts_with(item it, const char *start)
{
    const size_t length = strlen(start);
    return it.kind == TEXT && it.size >= length && memcmp(it.rest.at, start, length) == 0;
}

static bool is_text(item it, const char *chars)
{
    return it.size == strlen(chars) && starts_with(it, chars);
}

static item member(item map, const char *name)
{
    item key = read_item(map.rest);
    for (uint64_t i = 0; map.kind == MAP && i < map.size; i++, key = next_item(next_item(key)))
        if (is_text(key, name))
            return next_item(key);
    return (item){BROKEN};
}

static int number(item map, const char *name)
{
    const item it = member(map, name);
    return it.kind == NUMBER && it.size <= INT32_MAX ? (int)it.size : 0;
}

#define FOR_EACH_ITEM(it, list)                                                                 \
    for (item it = read_item((list).rest), left = (list); left.kind == LIST && left.size-- > 0; \
         (it) = next_item(it))

static void read_kernel(item map, kernel_description *out)
{
    *out = (kernel_description){
        .max_group_size = number(map, ".max_flat_workgroup_size"),
        .local_memory = number(map, ".group_segment_fixed_size"),
        .private_memory = number(map, ".private_segment_fixed_size"),
        .registers = number(map, ".vgpr_count"),
    };
    const item parameters = member(map, ".args");
    FOR_EACH_ITEM(parameter, parameters)
    {
        if (starts_with(member(parameter, ".value_kind"), "hidden_"))
            continue;
        if (out->parameter_count < MAX_KERNEL_ARGUMENTS)
            out->parameter_sizes[out->parameter_count] = number(parameter, ".size");
        out->parameter_count++;
    }
}

/* Copies `size` bytes from `offset`, if the file has them. */
static bool read_at(binary code, uint64_t offset, void *out, size_t size)
{
    return offset <= code.size && size <= code.size - offset &&
           memcpy(out, (const uint8_t *)code.bytes + offset, size);
}

static item find_in_notes(binary code, const Elf64_Shdr *section)
{
    Elf64_Nhdr note;
    for (uint64_t at = section->sh_offset;
         at - section->sh_offset < section->sh_size && read_at(code, at, &note, sizeof note);) {
        const uint64_t body = at + sizeof note + round_up(note.n_namesz, 4);
        const uint8_t *bytes = code.bytes;
        if (note.n_type == METADATA_NOTE && body + note.n_descsz <= code.size)
            return read_item((cursor){bytes + body, bytes + body + note.n_descsz});
        at = body + round_up(note.n_descsz, 4);
    }
    return (item){BROKEN};
}

bool is_cut_short(binary code)
{
    Elf64_Ehdr header;
    if (!read_at(code, 0, &header, sizeof header))
        return true;
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
           (header.e_shoff > code.size ||
            header.e_shnum * sizeof(Elf64_Shdr) > code.size - header.e_shoff);
}

static item find_metadata(binary code)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    item found = {BROKEN};
    if (!read_at(code, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_machine != EM_AMDGPU)
        return found;
    for (int i = 0; i < header.e_shnum && found.kind == BROKEN; i++)
        if (read_at(code, header.e_shoff + i * sizeof section, &section, sizeof section) &&
            section.sh_type == SHT_NOTE)
            found = find_in_notes(code, &section);
    return found;
}

bool describe_kernel(binary code, const char *entry, kernel_description *out)
{
    const item kernels = member(find_metadata(code), "amdhsa.kernels");
    FOR_EACH_ITEM(candidate, kernels)
    {
        if (is_text(member(candidate, ".name"), entry)) {
            read_kernel(candidate, out);
            return true;
        }
    }
    return false;
}
