#include "heap/pages/size_class.h"

struct size_classes size_classes;

static void define_class(unsigned size_class, size_t bytes)
{
    size_classes.bytes[size_class] = (uint32_t)bytes;
    size_classes.reciprocal[size_class] = bytes <= SPAN_BLOCK_MAX ? UINT64_MAX / bytes + 1 : 0;
}

void size_class_start(void)
{
    /* In the finest steps, the last size that maps to a class is the size of the class. */
    for (size_t size = 16; size <= MEDIUM_MAX; size += (size_t)1 << (floor_log2(size | 256) - 4)) {
        size_t stagger = size > SMALL_MAX ? CACHE_LINE : 0;
        define_class(size_class_for(size, MALLOC_ALIGN), size + stagger);
        if (stagger)
            define_class(size_class_for(size, 2 * stagger), size);
    }
}
