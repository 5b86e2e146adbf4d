#include "tools/common/copies.h"

#include "tools/common/fail.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { SEGMENTS_MAX = 128, NOTES_SIZE_MAX = 64 * 1024 };
enum { OWN_CLASS = sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32 };

static uintptr_t search_notes(const struct remote *remote, uintptr_t start,
                              const ElfW(Phdr) *segment)
{
    static char notes[NOTES_SIZE_MAX];
    size_t size = min_size(segment->p_filesz, sizeof notes);
    size_t align = segment->p_align == 8 ? 8 : 4;
    if (!remote_read(remote, start, notes, size))
        return 0;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t content = round_up(name + note.n_namesz, align);
        if (note.n_namesz > size || note.n_descsz > size || content + note.n_descsz > size)
            return 0;
        int32_t distance = 0;
        if (note.n_type == DESCRIPTOR_NOTE_TYPE && note.n_descsz >= sizeof distance &&
            note.n_namesz == sizeof DESCRIPTOR_NOTE_NAME &&
            memcmp(notes + name, DESCRIPTOR_NOTE_NAME, note.n_namesz) == 0) {
            memcpy(&distance, notes + content, sizeof distance);
            return start + content + (uintptr_t)(intptr_t)distance;
        }
        at = round_up(content + note.n_descsz, align);
    }
    return 0;
}

/* The address of the descriptor in the object whose header is at `start`, or 0. */
static uintptr_t search_object(const struct remote *remote, uintptr_t start,
                               const ElfW(Ehdr) *header)
{
    ElfW(Phdr) segments[SEGMENTS_MAX];
    size_t count = min_size(header->e_phnum, SEGMENTS_MAX);
    if (!remote_read(remote, start + header->e_phoff, segments, count * sizeof *segments))
        return 0;
    size_t first = 0;
    while (first < count && segments[first].p_type != PT_LOAD)
        first++;
    uintptr_t found = 0;
    for (size_t i = 0; first < count && i < count && found == 0; i++) {
        uintptr_t bias = start - (segments[first].p_vaddr - segments[first].p_offset);
        if (segments[i].p_type == PT_NOTE)
            found = search_notes(remote, bias + segments[i].p_vaddr, &segments[i]);
    }
    return found;
}

/* Returns the object's ELF class. */
static unsigned examine(const struct remote *remote, uint64_t start, const char *path,
                        struct copies *copies)
{
    ElfW(Ehdr) header;
    if (!remote_read(remote, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return ELFCLASSNONE;
    if (header.e_ident[EI_CLASS] != OWN_CLASS)
        return header.e_ident[EI_CLASS];
    uintptr_t descriptor = search_object(remote, (uintptr_t)start, &header);
    if (descriptor != 0 && copies->count < COPIES_MAX) {
        struct copy *copy = &copies->copy[copies->count++];
        copy->descriptor = descriptor;
        snprintf(copy->path, sizeof copy->path, "%s", path);
    }
    return OWN_CLASS;
}

void copies_find(const struct remote *remote, struct copies *copies)
{
    bool saw_own_class = false;
    bool saw_other_class = false;
    struct map_line head = {0};
    copies->count = 0;
    for (struct map_line mapping = {0}; remote_next_mapping(remote, &mapping);) {
        if (mapping.offset == 0 && mapping.inode != 0)
            head = mapping;
        /* Only files with code are read: a look into data or a device could have effects. */
        if (!strchr(mapping.permissions, 'x') || mapping.inode == 0 || mapping.inode != head.inode)
            continue;
        unsigned elf_class = examine(remote, head.start, mapping.path, copies);
        saw_own_class |= elf_class == OWN_CLASS;
        saw_other_class |= elf_class != OWN_CLASS && elf_class != ELFCLASSNONE;
        head.inode = 0;
    }
    if (saw_other_class && !saw_own_class)
        FAIL("process %d (%s) has another word size; it needs a %d-bit aligned-run", remote->pid,
             remote->name, sizeof(void *) == 8 ? 32 : 64);
}

_Noreturn void copies_fail_as_unreadable(const struct remote *remote)
{
    FAIL("cannot read libaligned's records in process %d (%s): it has just started, ended or run "
         "another program, or has damaged them",
         remote->pid, remote->name);
}

struct descriptor copies_read_descriptor(const struct remote *remote, const struct copy *copy)
{
    struct descriptor descriptor = {0};
    if (!remote_read(remote, copy->descriptor, &descriptor, offsetof(struct descriptor, state)))
        copies_fail_as_unreadable(remote);
    if (descriptor.version > DESCRIPTOR_VERSION)
        FAIL("process %d (%s) has a later release of libaligned, %s; use its aligned-run",
             remote->pid, remote->name, copy->path);
    /* Members that an earlier release lacks stay zero. */
    if (descriptor.version == 0 ||
        !remote_read(remote, copy->descriptor, &descriptor,
                     min_size(descriptor.size, sizeof descriptor)) ||
        descriptor.state > STATE_SERVING)
        copies_fail_as_unreadable(remote);
    return descriptor;
}
