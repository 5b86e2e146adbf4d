#include "base/os.h"

#include "base/bits.h"
#include "base/libc_calls.h"

#include <errno.h>
#include <string.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define IS_SINGLE_THREADED __libc_single_threaded
#else
#define IS_SINGLE_THREADED false
#endif

/* Below this, writing zeros is cheaper than faulting pages back in. */
#define LAZY_ZERO_MIN (256 * KIB)

size_t os_page_size(void)
{
    return (size_t)libc_calls.getpagesize();
}

bool os_is_single_threaded(void)
{
    return IS_SINGLE_THREADED;
}

static void *map_at(void *start, size_t size, int flags)
{
    int saved_errno = errno;
    start = libc_calls.mmap(start, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    errno = saved_errno;
    return start == MAP_FAILED ? NULL : start;
}

void *os_map(size_t size)
{
    return map_at(NULL, size, 0);
}

bool os_replace(void *start, size_t size)
{
    return map_at(start, size, MAP_FIXED) != NULL;
}

bool os_replace_unreserved(void *start, size_t size)
{
    return map_at(start, size, MAP_FIXED | MAP_NORESERVE) != NULL;
}

void os_unmap(void *start, size_t size)
{
    int saved_errno = errno;
    libc_calls.munmap(start, size);
    errno = saved_errno;
}

void *os_remap(void *start, size_t size, size_t new_size)
{
    int saved_errno = errno;
    start = libc_calls.mremap(start, size, new_size, MREMAP_MAYMOVE);
    errno = saved_errno;
    return start == MAP_FAILED ? NULL : start;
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
    size_t page = os_page_size();
    char *first = align_pointer(start, page);
    size_t skipped = min_size((size_t)(first - (char *)start), size);
    size_t whole_pages = round_down(size - skipped, page);
    if (whole_pages == 0)
        return false;
    /* On hugetlb memory the kernel rounds the length down and reports success, but it refuses a
     * start inside a huge page. So a range that may start on one is purged from its second page. */
    if (is_aligned(first, 2 * MIB) && whole_pages > page)
        return advise(first + page, whole_pages - page, MADV_DONTNEED) &&
               advise(first, page, MADV_DONTNEED) && whole_pages == size;
    return advise(first, whole_pages, MADV_DONTNEED) && whole_pages == size;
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
    int saved_errno = errno;
    libc_calls.mprotect(start, size, PROT_READ | PROT_WRITE);
    libc_calls.munlock(start, size);
    errno = saved_errno;
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        advise(start, size, defaults[i]);
}

void os_zero(void *start, size_t size)
{
    size_t page = os_page_size();
    if (size >= max_size(LAZY_ZERO_MIN, 4 * page)) {
        char *first = align_pointer(start, page);
        size_t head = (size_t)(first - (char *)start);
        size_t body = round_down(size - head, page);
        if (os_is_single_threaded() ? os_replace(first, body) : os_purge(first, body)) {
            memset(start, 0, head);
            memset(first + body, 0, size - head - body);
            return;
        }
    }
    memset(start, 0, size);
}

uint32_t os_milliseconds(void)
{
    struct timespec now = {0, 0};
    libc_calls.clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t)now.tv_sec * 1000U + (uint32_t)now.tv_nsec / 1000000U;
}
