/* The part of the heap that is inlined into malloc and free: size classes, the page map, this
 * thread's cache, and the quick ways of large blocks. */
#pragma once

#include "heap/large/large.h"
#include "heap/pages/page_map.h"
#include "heap/small/size_class.h"
#include "heap/small/thread.h"
