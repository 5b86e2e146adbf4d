#include "base/huge_pages.h"

#include "base/libc_calls.h"
#include "base/os.h"

#include <errno.h>

/* One untouched page that has the advice. A process with one thread must not call madvise (see
 * os.h), but mremap can grow this mapping and move the new part, advice and all. */
static char *template;

static void advise(void *start, size_t size, int advice)
{
    int saved_errno = errno;
    libc_calls.madvise(start, size, advice);
    errno = saved_errno;
}

void huge_pages_prepare(void)
{
    template = os_map(os_page_size());
    if (template)
        advise(template, os_page_size(), MADV_HUGEPAGE);
}

static void copy_advice_from_template(void *start, size_t size)
{
    size_t page = os_page_size();
    char *grown = template ? os_remap(template, page, page + size) : NULL;
    if (!grown)
        return;
    template = grown;
    int saved_errno = errno;
    if (libc_calls.mremap(grown + page, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
        MAP_FAILED) {
        os_unmap(grown + page, size);
        /* The kernel may have unmapped the target before it failed. */
        os_replace(start, size);
    }
    errno = saved_errno;
}

void huge_pages_advise(void *start, size_t size)
{
    if (os_is_single_threaded())
        copy_advice_from_template(start, size);
    else
        advise(start, size, MADV_HUGEPAGE);
}

void huge_pages_withdraw(void *start, size_t size)
{
    advise(start, size, MADV_NOHUGEPAGE);
}
