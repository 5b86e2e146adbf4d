#include "heap/small/size_class.h"

uint32_t size_class_bytes[CLASS_END];

void size_class_start(void)
{
    /* In eight steps per doubling, the last size that maps to a class is the size of the class. */
    for (size_t size = 16; size <= MEDIUM_MAX; size += (size_t)1 << (floor_log2(size | 128) - 3)) {
        size_t stagger = size > SMALL_MAX ? CACHE_LINE : 0;
        size_class_bytes[size_class_for(size, MALLOC_ALIGN)] = (uint32_t)(size + stagger);
        if (stagger)
            size_class_bytes[size_class_for(size, 2 * stagger)] = (uint32_t)size;
    }
}
