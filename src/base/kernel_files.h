/* Facts that the kernel publishes in /proc and /sys. Nothing here allocates or changes errno. */
#pragma once

#include <stddef.h>

/* The size of a transparent huge page, or 0 if this process cannot have any. */
size_t kernel_huge_page_size(void);

/* In bytes, or 0 if /proc is not mounted. */
size_t kernel_peak_resident(void);
size_t kernel_resident_in_huge_pages(void);
