/* glibc's malloc statistics, summed over the heap and the backend. */
#pragma once

#include "base/standard.h"

/* mallinfo2, mallinfo, malloc_stats and malloc_info. Where libc has every block, or this copy of
 * the library does not serve the process, they are libc's own. */
struct heap_meters statistics_read(void);
struct narrow_heap_meters statistics_read_narrow(void);
void statistics_print(void);
int statistics_print_xml(int options, FILE *file);
