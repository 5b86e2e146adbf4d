/* What one thread can do with another's cache, while its owner may be running. */
#pragma once

#include "heap/small/cache.h"

/* Gives the cache's blocks back to their spans, and returns their bytes. It does nothing if there
 * are fewer than `least`. Only one thread may call this at a time. */
size_t cache_reclaim(struct cache *cache, size_t least);

bool cache_holds(struct cache *cache, unsigned size_class, const void *block);
size_t cache_bytes(struct cache *cache);
