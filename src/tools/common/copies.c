#include "tools/common/copies.h"

#include "tools/common/fail.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { SEGMENTS_MAX = 128, NOTES_SIZE_MAX = 64 * 1024 };
enum { OWN_CLASS = sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32 };

/* How our ELF note starts. The distance to the descriptor follows. */
static const struct {
    ElfW(Nhdr) header;
    char name[12];
} note_head = {{sizeof DESCRIPTOR_NOTE_NAME, sizeof(int32_t), DESCRIPTOR_NOTE_TYPE},
               DESCRIPTOR_NOTE_NAME};

static uintptr_t search_notes(const struct remote *remote, uintptr_t start, size_t size)
{
    static char notes[NOTES_SIZE_MAX];
    size = min_size(size, sizeof notes);
    const char *note = remote_read(remote, start, notes, size)
                           ? memmem(notes, size, &note_head, sizeof note_head)
                           : NULL;
    uintptr_t content = start + (uintptr_t)note - (uintptr_t)notes + sizeof note_head;
    int32_t distance = 0;
    return note && remote_read(remote, content, &distance, sizeof distance)
               ? content + (uintptr_t)(intptr_t)distance
               : 0;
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
            found = search_notes(remote, bias + segments[i].p_vaddr, segments[i].p_filesz);
    }
    return found;
}

_Noreturn void copies_fail_as_unreadable(const struct remote *remote)
{
    FAIL("cannot read libaligned's records in process %d (%s): it has just started, ended or run "
         "another program, or has damaged them",
         remote->pid, remote->name);
}

static struct copy read_copy(const struct remote *remote, uintptr_t address, const char *path)
{
    struct descriptor descriptor = {0};
    if (!remote_read(remote, address, &descriptor, offsetof(struct descriptor, state)))
        copies_fail_as_unreadable(remote);
    if (descriptor.version > DESCRIPTOR_VERSION)
        FAIL("process %d (%s) has a later release of libaligned, %s; use its aligned-run",
             remote->pid, remote->name, path);
    /* Members that an earlier release lacks stay zero. */
    if (descriptor.version == 0 ||
        !remote_read(remote, address, &descriptor, min_size(descriptor.size, sizeof descriptor)) ||
        descriptor.state > STATE_SERVING)
        copies_fail_as_unreadable(remote);
    return (struct copy){descriptor, format_text("%s", path)};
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
    if (descriptor != 0 && copies->count < COPIES_MAX)
        copies->copy[copies->count++] = read_copy(remote, descriptor, path);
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

const struct copy *copies_serving(const struct copies *copies)
{
    for (size_t i = 0; i < copies->count; i++) {
        if (copies->copy[i].descriptor.state == STATE_SERVING)
            return &copies->copy[i];
    }
    return NULL;
}
