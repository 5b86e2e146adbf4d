#include "boost.h"

#include <boost/interprocess/managed_shared_memory.hpp>

#include <new>

// This is what managed_shared_memory passes its calls to, with the same process-shared mutex. Made
// directly, it gets the same kind of mapping as the arena, and leaves no name in /dev/shm.
using manager = boost::interprocess::managed_shared_memory::segment_manager;

static manager *segment;

void boost_start(void *memory, size_t size)
{
    segment = new (memory) manager(size);
}

void *boost_allocate(size_t align, size_t size)
{
    return segment->allocate_aligned(size, align, std::nothrow);
}

void boost_free(void *block)
{
    segment->deallocate(block);
}
