#include "base/os.h"

#include "base/bits.h"
#include "base/libc_calls.h"

#include <errno.h>
#include <string.h>

/* Below this, writing zeros is cheaper than faulting pages back in. */
#define LAZY_ZERO_MIN (256 * KIB)

size_t os_known_page_size;

size_t os_learn_page_size(void)
{
    size_t size = (size_t)libc_calls.getpagesize();
    POKE(os_known_page_size, size);
    return size;
}

static char *map_at(void *start, size_t size, int protection, int flags)
{
    int saved_errno = errno;
    start = libc_calls.mmap(start, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    errno = saved_errno;
    return start == MAP_FAILED ? NULL : start;
}

static char *remap(void *start, size_t size, size_t new_size, int flags)
{
    int saved_errno = errno;
    start = libc_calls.mremap(start, size, new_size, flags);
    errno = saved_errno;
    return start == MAP_FAILED ? NULL : start;
}

void *os_map(size_t size)
{
    return map_at(NULL, size, PROT_READ | PROT_WRITE, 0);
}

/* Unmaps what lies on either side of the part. */
static char *keep_only(char *part, size_t size, char *whole, size_t whole_size)
{
    if (part != whole)
        os_unmap(whole, (size_t)(part - whole));
    if (part + size != whole + whole_size)
        os_unmap(part + size, (size_t)(whole + whole_size - (part + size)));
    return part;
}

void *os_map_aligned(size_t size, size_t align)
{
    size_t padded = size + (align > MALLOC_ALIGN ? align : 0);
    char *whole = os_map(padded);
    return whole ? keep_only(align_pointer(whole, align), size, whole, padded) : NULL;
}

bool os_protect(void *start, size_t size, bool is_usable)
{
    int saved_errno = errno;
    bool is_done =
        libc_calls.mprotect(start, size, is_usable ? PROT_READ | PROT_WRITE : PROT_NONE) == 0;
    errno = saved_errno;
    return is_done;
}

/* For a range that a failed call may have unmapped. */
static enum page_outcome mend(void *start, size_t size)
{
    /* Inaccessible pages need no commitment of memory, so they can hold the place. */
    char *plug = map_at(start, size, PROT_NONE, 0);
    if (plug == start)
        return os_protect(start, size, true) ? PAGES_ZEROED : PAGES_LOST;
    if (plug)
        os_unmap(plug, size);
    /* What is mapped there may be another thread's by now. */
    return os_is_single_threaded() && remap(start, size, size, 0) ? PAGES_KEPT : PAGES_LOST;
}

enum page_outcome os_replace(void *start, size_t size, bool is_unreserved)
{
    int flags = MAP_FIXED | (is_unreserved ? MAP_NORESERVE : 0);
    return map_at(start, size, PROT_READ | PROT_WRITE, flags) ? PAGES_ZEROED : mend(start, size);
}

void os_unmap(void *start, size_t size)
{
    int saved_errno = errno;
    libc_calls.munmap(start, size);
    errno = saved_errno;
}

void *os_remap(void *start, size_t size, size_t new_size)
{
    return remap(start, size, new_size, MREMAP_MAYMOVE);
}

static bool advise(void *start, size_t size, int advice)
{
    int saved_errno = errno;
    bool accepted = libc_calls.madvise(start, size, advice) == 0;
    errno = saved_errno;
    return accepted;
}

bool os_purge(void *start, size_t size)
{
    return advise(start, size, MADV_DONTNEED);
}

__attribute__((no_sanitize("address"))) bool os_purge_and_check(void *start, size_t size)
{
    volatile char *last = (char *)start + size - 1;
    *last = 1;
    bool is_zeroed = os_purge(start, size) && *last == 0;
    if (!is_zeroed)
        *last = 0;
    return is_zeroed;
}

void os_advise_huge_pages(void *start, size_t size, bool are_wanted)
{
    advise(start, size, are_wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

bool os_settings_differ(void *start, size_t size)
{
    /* Pages that differ lie in different mappings. An attempt to grow the range in place always
     * fails, as the next page is taken, but with EFAULT only if it spans several mappings. */
    int saved_errno = errno;
    bool differ =
        libc_calls.mremap(start, size, size + os_page_size(), 0) == MAP_FAILED && errno == EFAULT;
    errno = saved_errno;
    return differ;
}

void os_reset_settings(void *start, size_t size)
{
    static const int defaults[] = {MADV_NORMAL, MADV_DOFORK, MADV_DODUMP, MADV_KEEPONFORK};
    os_protect(start, size, true);
    int saved_errno = errno;
    libc_calls.munlock(start, size);
    errno = saved_errno;
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        advise(start, size, defaults[i]);
}

bool os_zero(void *start, size_t size)
{
    size_t page = os_page_size();
    if (size >= max_size(LAZY_ZERO_MIN, 4 * page)) {
        char *first = align_pointer(start, page);
        size_t head = (size_t)(first - (char *)start);
        size_t body = round_down(size - head, page);
        enum page_outcome outcome = os_is_single_threaded() ? os_replace(first, body, false)
                                    : os_purge_and_check(first, body) ? PAGES_ZEROED
                                                                      : PAGES_KEPT;
        if (outcome != PAGES_KEPT) {
            memset(start, 0, head);
            memset(first + body, 0, size - head - body);
            return outcome == PAGES_ZEROED;
        }
    }
    memset(start, 0, size);
    return true;
}

uint64_t os_milliseconds(void)
{
    return clock_milliseconds(CLOCK_MONOTONIC_COARSE);
}
