#include "arena/sources.h"

#include "base/bits.h"
#include "base/kernel_files.h"
#include "base/message.h"
#include "base/os.h"
#include "base/units.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define HUGE_PAGE_SIZE (2 * MIB)
/* The flag of mmap that picks that size, whatever the system's default. */
#define MAP_HUGE_PAGE_SIZE (21 << 26)

static void unmap(void *unused, void *memory, size_t size)
{
    (void)unused;
    munmap(memory, size);
}

static void *map(size_t size, int flags)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void *obtain_locked(void *unused, size_t size)
{
    (void)unused;
    void *memory = map(size, 0);
    if (!memory || mlock(memory, size) == 0)
        return memory;
    os_unmap(memory, size);
    return NULL;
}

static void *map_transparent_huge_pages(size_t size)
{
    size_t page = kernel_huge_page_size();
    void *memory = page ? os_map_aligned(size, page) : NULL;
    if (memory)
        os_advise_huge_pages(memory, size, true);
    else
        errno = ENOMEM;
    return memory;
}

static void *obtain_huge_pages(void *unused, size_t size)
{
    (void)unused;
    if (size == 0 || size > PTRDIFF_MAX) {
        errno = ENOMEM;
        return NULL;
    }
    void *memory = size % HUGE_PAGE_SIZE == 0 ? map(size, MAP_HUGETLB | MAP_HUGE_PAGE_SIZE) : NULL;
    return memory ? memory : map_transparent_huge_pages(round_up(size, os_page_size()));
}

const struct aligned_source locked_source = {sizeof locked_source, NULL, obtain_locked, unmap};
const struct aligned_source huge_page_source = {sizeof huge_page_source, NULL, obtain_huge_pages,
                                                unmap};

size_t source_unit(const struct aligned_source *source)
{
    if (source->obtain == obtain_huge_pages)
        return HUGE_PAGE_SIZE;
    return source->obtain == obtain_locked ? os_page_size() : 4 * KIB;
}

static void explain_locking(size_t size)
{
    const char *cause = strerror(errno);
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        message_warn("cannot lock %s more (%s): the limit is %s; raise it with ulimit -l or "
                     "LimitMEMLOCK=, or grant CAP_IPC_LOCK",
                     size_in_units(size).text, cause, size_in_units(limit.rlim_cur).text);
    else
        message_warn("cannot lock %s more: %s", size_in_units(size).text, cause);
}

static void explain_huge_pages(size_t size)
{
    const char *cause = strerror(errno);
    if (kernel_huge_page_size() == 0)
        cause = "too few are reserved in /proc/sys/vm/nr_hugepages, and transparent ones are off "
                "(see /sys/kernel/mm/transparent_hugepage/enabled)";
    message_warn("cannot get %s of huge pages: %s", size_in_units(size).text, cause);
}

void source_explain_refusal(const struct aligned_source *source, size_t size)
{
    static atomic_bool explained_locking;
    static atomic_bool explained_huge_pages;
    if (source->obtain == obtain_locked && !atomic_exchange(&explained_locking, true))
        explain_locking(size);
    if (source->obtain == obtain_huge_pages && !atomic_exchange(&explained_huge_pages, true))
        explain_huge_pages(size);
}
