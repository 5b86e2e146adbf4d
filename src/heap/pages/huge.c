#include "heap/pages/huge.h"

#include "base/kernel_files.h"
#include "base/os.h"

static void *map_advised(size_t size)
{
    void *start = os_map(size);
    if (start)
        os_advise_huge_pages(start, size);
    return start;
}

struct pool huge_pool = {.source = {map_advised, os_unmap, 1}};

bool huge_start(void)
{
    size_t page_size = kernel_huge_page_size();
    /* Purging part of a huge page would break it up. */
    huge_pool.source.unit = max_size(page_size / GRANULE, 1);
    return page_size != 0;
}
