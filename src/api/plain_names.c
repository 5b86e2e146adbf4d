/* aligned_malloc and its kin under their own names, for callers that do without the header.
 *
 * Other libraries define these names too, with other arguments. So each first makes sure that the
 * call was meant for us, and otherwise passes it on with every register that may hold an argument.
 * They are weak, so that a program which links libaligned.a can have its own. */
#include "api/added_blocks.h"
#include "api/entries.h"
#include "host/namesakes.h"

/* aligned_malloc.h cannot be included here, as it gives these names other symbols. */
void libaligned_free(void *ptr);

#define OWNER (PEEK(added_pools) ? added_owner_without_header(RETURN_ADDRESS()) : NULL)

#define WORDS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define PLAIN_NAME(function, ours)                                                                 \
    EXPORT __attribute__((weak)) void *function(WORDS);                                            \
    void *function(WORDS)                                                                          \
    {                                                                                              \
        static struct shared_name name = {.text = #function};                                      \
        void *(*namesake)(WORDS) = namesake_for(&name, RETURN_ADDRESS());                          \
        return UNLIKELY(namesake) ? namesake(a, b, c, d, e, f) : (ours);                           \
    }

PLAIN_NAME(aligned_malloc, libaligned_malloc(a, b, OWNER))
PLAIN_NAME(aligned_calloc, libaligned_calloc(a, b, c, OWNER))
PLAIN_NAME(aligned_realloc, libaligned_realloc((void *)a, b, c, OWNER))
PLAIN_NAME(aligned_free, (libaligned_free((void *)a), NULL))
PLAIN_NAME(malloc_addblock, (added_add_without_header((void *)a, b, RETURN_ADDRESS()), NULL))

/* The macro posix_memalign calls this in binaries that were built with the header of 0.2. */
EXPORT int aligned_store_block(void **memptr, size_t alignment, size_t size);
int aligned_store_block(void **memptr, size_t alignment, size_t size)
{
    return libaligned_posix_memalign(memptr, alignment, size, OWNER);
}
