#include "base/os.h"

#include "base/bits.h"
#include "base/compiler.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Below this, writing zeros is cheaper than faulting pages back in. */
#define LAZY_ZERO_MIN (256 * KIB)

size_t os_page_size(void)
{
    return (size_t)getpagesize();
}

void *os_map(size_t size)
{
    int saved_errno = errno;
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return start == MAP_FAILED ? NULL : start;
}

void os_unmap(void *start, size_t size)
{
    int saved_errno = errno;
    munmap(start, size);
    errno = saved_errno;
}

static bool advise(void *start, size_t size, int advice)
{
    int saved_errno = errno;
    bool accepted = madvise(start, size, advice) == 0;
    errno = saved_errno;
    return accepted;
}

void os_advise_huge_pages(void *start, size_t size)
{
    advise(start, size, MADV_HUGEPAGE);
}

bool os_purge(void *start, size_t size)
{
    size_t page = os_page_size();
    char *first = align_pointer(start, page);
    size_t skipped = min_size((size_t)(first - (char *)start), size);
    size_t whole_pages = round_down(size - skipped, page);
    return advise(first, whole_pages, MADV_DONTNEED) && whole_pages == size;
}

bool os_purge_any_kind(void *start, size_t size)
{
    /* On hugetlb memory the kernel rounds the length down and reports success, but it refuses a
     * start inside a huge page. One of two neighbouring pages is such a start. */
    size_t page = os_page_size();
    return os_purge((char *)start + page, size - page) && os_purge(start, page);
}

void os_zero(void *start, size_t size)
{
    size_t page = os_page_size();
    if (size >= max_size(LAZY_ZERO_MIN, 4 * page)) {
        char *first = align_pointer(start, page);
        size_t head = (size_t)(first - (char *)start);
        size_t body = round_down(size - head, page);
        if (os_purge_any_kind(first, body)) {
            memset(start, 0, head);
            memset(first + body, 0, size - head - body);
            return;
        }
    }
    memset(start, 0, size);
}

static atomic_size_t address_limit;

void os_read_address_limit(void)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = space;
    int saved_errno = errno;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    errno = saved_errno;
    rlim_t limit = space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
    STORE_RELAXED(address_limit, limit < SIZE_MAX ? (size_t)limit : SIZE_MAX);
}

size_t os_address_limit(void)
{
    return LOAD_RELAXED(address_limit);
}

uint32_t os_milliseconds(void)
{
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t)now.tv_sec * 1000U + (uint32_t)now.tv_nsec / 1000000U;
}

struct thread_id os_thread_id(void)
{
    return (struct thread_id){getpid(), (int)syscall(SYS_gettid)};
}

bool os_thread_is_gone(struct thread_id id)
{
    int saved_errno = errno;
    bool gone = id.process == getpid() && syscall(SYS_tgkill, id.process, id.thread, 0) != 0 &&
                errno == ESRCH;
    errno = saved_errno;
    return gone;
}
