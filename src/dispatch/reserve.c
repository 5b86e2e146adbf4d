#include "dispatch/reserve.h"

#include <string.h>

/* The rules may not have been read yet, so every block gets the alignment that rules usually ask
 * for. */
#define RESERVE_ALIGN CACHE_LINE

char reserve[RESERVE_SIZE];
static size_t used;

void *reserve_allocate(size_t size, size_t align)
{
    if (align > sizeof reserve)
        return NULL;
    /* Each block's size lies just in front of it. */
    char *block = align_pointer(reserve + used + sizeof size, max_size(align, RESERVE_ALIGN));
    size_t offset = (size_t)(block - reserve);
    if (offset >= sizeof reserve || size > sizeof reserve - offset)
        return NULL;
    memcpy(block - sizeof size, &size, sizeof size);
    used = offset + size;
    return block;
}

bool reserve_is_used(void)
{
    return used > 0;
}

size_t reserve_usable_size(const void *block)
{
    size_t size = 0;
    memcpy(&size, (const char *)block - sizeof size, sizeof size);
    return size;
}
