#include "heap/size_class.h"

uint32_t size_class_bytes[CLASS_END];

void size_class_start(void)
{
    for (size_t size = 16; size <= MEDIUM_MAX; size += (size_t)1 << (floor_log2(size | 128) - 3)) {
        size_class_bytes[size_class_for(size, MALLOC_ALIGN)] = (uint32_t)size;
        if (size > SMALL_MAX) {
            size_class_bytes[size_class_for(size, MALLOC_ALIGN)] += CACHE_LINE;
            size_class_bytes[size_class_for(size, 2 * (size_t)CACHE_LINE)] = (uint32_t)size;
        }
    }
}
