/* Facts that the kernel publishes in /proc and /sys. Nothing here allocates or changes errno. */
#pragma once

#include <stddef.h>

/* Returns `text`, which is empty if the file cannot be read. */
const char *kernel_read_text(const char *path, char *text, size_t capacity);

/* The number that the file starts with, or 0. */
size_t kernel_read_number(const char *path);

/* The size of a transparent huge page, or 0 if this process cannot have any. */
size_t kernel_huge_page_size(void);

/* In bytes, or 0 if /proc is not mounted. */
size_t kernel_peak_resident(void);
size_t kernel_resident_in_huge_pages(void);
