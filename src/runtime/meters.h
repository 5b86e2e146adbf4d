/* glibc's malloc statistics, summed over the heap and the backend. */
#pragma once

#include "base/standard.h"

/* mallinfo2, mallinfo, malloc_stats and malloc_info. Where libc has every block, or this copy of
 * the library does not serve the process, they are libc's own. */
struct heap_meters meters_read(void);
struct narrow_heap_meters meters_read_narrow(void);
void meters_print(void);
int meters_print_xml(int options, FILE *file);
