#include "tools/trace/direct_io.h"

#include "tools/trace/findings/explanation.h"
#include "tools/trace/ptrace/process.h"
#include "tools/trace/session.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a file needs for direct I/O. */
struct needs {
    size_t buffer_align;
    size_t block_size; /* of lengths and offsets */
    bool is_a_guess;
};

struct faults {
    const struct iovec *bad_buffer;
    const struct iovec *bad_length;
    bool has_bad_offset;
    uint64_t file_offset;
};

/* ---- The file ---- */

static long long descriptor_field(pid_t thread, int descriptor, const char *label, int base)
{
    char file[32];
    snprintf(file, sizeof file, "fdinfo/%d", descriptor);
    return proc_field(thread, file, label, base);
}

static bool has_flag(pid_t thread, int descriptor, int flag)
{
    long long flags = descriptor_field(thread, descriptor, "flags:", 8);
    return flags >= 0 && (flags & flag);
}

bool direct_io_is_in_use(pid_t process)
{
    DIR *descriptors = fdopendir(proc_open(process, "fdinfo", O_RDONLY));
    if (!descriptors)
        return false;
    bool is_in_use = false;
    for (struct dirent *entry; !is_in_use && (entry = readdir(descriptors));)
        is_in_use = has_flag(process, (int)strtol(entry->d_name, NULL, 10), O_DIRECT);
    closedir(descriptors);
    return is_in_use;
}

static uint64_t file_offset_of(const struct transfer *transfer, const struct statx *file)
{
    if (transfer->is_write && has_flag(transfer->thread, transfer->descriptor, O_APPEND))
        return file->stx_size;
    return (uint64_t)(transfer->file_offset != -1
                          ? transfer->file_offset
                          : descriptor_field(transfer->thread, transfer->descriptor, "pos:", 10));
}

/* Linux 6.1 and later say, for most file systems. From 6.14 on, a read may need less than a write.
 * Older headers lack these members, so they are read by their places in the kernel's structure. */
enum { HAS_DIO_ALIGN = 0x2000, HAS_DIO_READ_ALIGN = 0x20000 };
enum { AT_DIO_MEM_ALIGN = 0x98, AT_DIO_OFFSET_ALIGN = 0x9c, AT_DIO_READ_OFFSET_ALIGN = 0xb4 };

static uint32_t member_of(const struct statx *file, unsigned mask, size_t place)
{
    uint32_t value = 0;
    memcpy(&value, (const char *)file + place, sizeof value);
    return file->stx_mask & mask ? value : 0;
}

static struct needs needs_of(const struct statx *file, bool is_write)
{
    uint32_t for_buffers = member_of(file, HAS_DIO_ALIGN, AT_DIO_MEM_ALIGN);
    uint32_t for_all = member_of(file, HAS_DIO_ALIGN, AT_DIO_OFFSET_ALIGN);
    uint32_t for_reads = member_of(file, HAS_DIO_READ_ALIGN, AT_DIO_READ_OFFSET_ALIGN);
    if (for_buffers == 0 || for_all == 0)
        return (struct needs){512, 512, true};
    return (struct needs){for_buffers, is_write || for_reads == 0 ? for_all : for_reads, false};
}

/* ---- What is wrong ---- */

static bool find_faults(const struct transfer *transfer, struct needs needs, struct faults *faults)
{
    for (size_t i = transfer->segment_count; i-- > 0;) {
        const struct iovec *segment = &transfer->segments[i];
        if (segment->iov_len > 0 && !is_aligned(segment->iov_base, needs.buffer_align))
            faults->bad_buffer = segment;
        if (segment->iov_len % needs.block_size != 0)
            faults->bad_length = segment;
    }
    faults->has_bad_offset = faults->file_offset % needs.block_size != 0;
    return faults->bad_buffer || faults->bad_length || faults->has_bad_offset;
}

static const char *name_problem(const struct faults *faults)
{
    static const char *const names[] = {
        NULL,
        "O_DIRECT with a misaligned buffer",
        "O_DIRECT with a bad length",
        "O_DIRECT with a misaligned buffer and a bad length",
        "O_DIRECT with a bad file offset",
        "O_DIRECT with a misaligned buffer and a bad file offset",
        "O_DIRECT with a bad length and file offset",
        "O_DIRECT with a misaligned buffer, and a bad length and file offset",
    };
    return names[(faults->bad_buffer ? 1 : 0) | (faults->bad_length ? 2 : 0) |
                 (faults->has_bad_offset ? 4 : 0)];
}

static void print_faults(FILE *out, struct needs needs, const struct faults *faults)
{
    fprintf(out, "  this file %s buffers aligned to %zu, and lengths and offsets to %zu%s\n",
            needs.is_a_guess ? "probably needs" : "needs", needs.buffer_align, needs.block_size,
            needs.is_a_guess ? " (statx does not say)" : "");
    if (faults->bad_buffer)
        fprintf(out, "  the buffer's address is wrong: %p is %zu mod %zu\n",
                faults->bad_buffer->iov_base,
                (size_t)((uintptr_t)faults->bad_buffer->iov_base % needs.buffer_align),
                needs.buffer_align);
    if (faults->bad_length)
        fprintf(out, "  the length is wrong: %zu is not a multiple of %zu\n",
                faults->bad_length->iov_len, needs.block_size);
    if (faults->has_bad_offset)
        fprintf(out, "  the file offset is wrong: %" PRIu64 " is not a multiple of %zu\n",
                faults->file_offset, needs.block_size);
}

static void explain(const struct sighting *sighting, struct finding *finding,
                    const struct transfer *transfer, const char *link, struct needs needs,
                    const struct faults *faults)
{
    struct explanation explanation;
    explanation_begin(&explanation, sighting);
    char path[PATH_MAX] = "";
    if (readlink(link, path, sizeof path - 1) < 0)
        path[0] = '?';
    explanation.texts.instruction = format_text("%s", transfer->call);
    fprintf(explanation.out, "  %s on %s failed with EINVAL:\n", transfer->call, path);
    explanation_add_thread_stack(&explanation, 0);
    print_faults(explanation.out, needs, faults);
    if (faults->bad_length || faults->has_bad_offset) {
        if (sighting->origin.kind == ORIGIN_HEAP)
            explanation_add_block(&explanation);
        const char *what = faults->bad_length ? "length" : "file offset";
        explanation.texts.obstacle =
            format_text("rules move only buffers, and the %s is wrong", what);
        fprintf(explanation.out,
                "  no rule can cure this: %s\n"
                "  to fix it: make the %s a multiple of %zu, or do without O_DIRECT\n",
                explanation.texts.obstacle, what, needs.block_size);
    } else {
        explanation_add_origin(&explanation, finding, "copy it to an aligned buffer");
    }
    explanation_end(&explanation, finding);
}

/* A buffer that spans pages may also be refused unless it is aligned to the block size. */
static struct needs stricter(struct needs needs)
{
    return needs.is_a_guess ? (struct needs){4 * KIB, 4 * KIB, true}
                            : (struct needs){needs.block_size, needs.block_size, false};
}

ssize_t direct_io_examine(const struct transfer *transfer, uintptr_t instruction_address,
                          uintptr_t stack_pointer)
{
    char link[64];
    struct statx file;
    snprintf(link, sizeof link, "/proc/%d/fd/%d", transfer->thread, transfer->descriptor);
    if (!has_flag(transfer->thread, transfer->descriptor, O_DIRECT) ||
        statx(AT_FDCWD, link, 0, STATX_TYPE | STATX_SIZE | HAS_DIO_ALIGN | HAS_DIO_READ_ALIGN,
              &file) != 0 ||
        !(S_ISREG(file.stx_mode) || S_ISBLK(file.stx_mode)))
        return -1;
    struct needs needs = needs_of(&file, transfer->is_write);
    struct faults faults = {.file_offset = file_offset_of(transfer, &file)};
    if (!find_faults(transfer, needs, &faults) &&
        !find_faults(transfer, needs = stricter(needs), &faults))
        return -1;

    bool is_only_the_buffer = !faults.bad_length && !faults.has_bad_offset;
    struct sighting sighting = {
        .thread = transfer->thread,
        .kind = FINDING_DIRECT_IO,
        .problem = name_problem(&faults),
        .instruction_address = instruction_address,
        .needed_align = is_only_the_buffer ? max_size(needs.buffer_align, needs.block_size) : 0,
        .least_size = needs.block_size,
    };
    /* Each misaligned buffer of a vector may need a rule of its own. */
    bool is_curable = is_only_the_buffer;
    for (size_t i = 0; i < (is_only_the_buffer ? transfer->segment_count : 1); i++) {
        const struct iovec *segment = &transfer->segments[i];
        if (is_only_the_buffer) {
            if (segment->iov_len == 0 || is_aligned(segment->iov_base, needs.buffer_align))
                continue;
            faults.bad_buffer = segment;
        }
        sighting.origin = origin_of(transfer->thread, (uintptr_t)segment->iov_base, stack_pointer);
        enum novelty novelty = NEVER_SEEN;
        struct finding *finding = finding_for(&sighting, &novelty);
        if (novelty == NEVER_SEEN)
            explain(&sighting, finding, transfer, link, needs, &faults);
        is_curable &= finding->cure.align != 0;
    }
    return session.suggests && CAN_SET_RESULTS && is_curable
               ? transfer_redo(transfer, sighting.needed_align)
               : -1;
}
