/* The part of the heap that is inlined into malloc and free: size classes, the page map and this
 * thread's cache. */
#pragma once

#include "heap/pages/page_map.h"
#include "heap/small/size_class.h"
#include "heap/small/thread.h"
