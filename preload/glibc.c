/* glibc's meters and tuning, and the second names under which it exports its allocator. */
#include "base/compiler.h"
#include "runtime/libc_names.h"
#include "runtime/statistics.h"

/* Only glibc declares these, so each is given its symbol's name directly. */
#define EXPORT_AS(symbol, type, parameters, call)                                                  \
    EXPORT type exported_##symbol parameters __asm__(#symbol);                                     \
    type exported_##symbol parameters                                                              \
    {                                                                                              \
        call;                                                                                      \
    }

// clang-format off
EXPORT_AS(mallinfo2, struct heap_meters, (void), return statistics_read())
EXPORT_AS(mallinfo, struct narrow_heap_meters, (void), return statistics_read_narrow())
EXPORT_AS(malloc_stats, void, (void), statistics_print())
EXPORT_AS(malloc_info, int, (int options, FILE *file), return statistics_print_xml(options, file))
EXPORT_AS(mallopt, int, (int parameter, int value), return as_libc_mallopt(parameter, value))

EXPORT_AS(__libc_malloc, void *, (size_t size), return as_libc_malloc(size))
EXPORT_AS(__libc_free, void, (void *block), as_libc_free(block))
EXPORT_AS(__libc_calloc, void *, (size_t count, size_t size), return as_libc_calloc(count, size))
EXPORT_AS(__libc_realloc, void *, (void *block, size_t size), return as_libc_realloc(block, size))
EXPORT_AS(__libc_memalign, void *, (size_t align, size_t size), return as_libc_memalign(align, size))
EXPORT_AS(__libc_valloc, void *, (size_t size), return as_libc_valloc(size))
EXPORT_AS(__libc_pvalloc, void *, (size_t size), return as_libc_pvalloc(size))
// clang-format on
