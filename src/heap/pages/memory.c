#include "heap/pages/memory.h"

#include "backend/backend.h"
#include "base/bits.h"
#include "base/huge_pages.h"
#include "base/os.h"

static atomic_size_t held_mapped;
static atomic_size_t held_from_backend;
static bool address_space_is_limited;

void memory_start(size_t address_limit)
{
    address_space_is_limited = address_limit != SIZE_MAX;
}

static atomic_size_t *gauge_of(const struct memory *memory)
{
    return memory->is_mapped ? &held_mapped : &held_from_backend;
}

static void update_footprint(struct memory *memory)
{
    size_t earlier = memory->footprint;
    memory->footprint = max_size(memory->size, memory->is_mapped ? 0 : backend_size(memory->base));
    ADD_RELAXED(*gauge_of(memory), memory->footprint - earlier);
}

static bool needs_mapping(enum memory_use use)
{
    /* A backend that allocates while it serves us must not be asked again from inside that call. */
    if (use == MEMORY_ON_HUGE_PAGES || backend_is_running || backend.is_only_borrowed)
        return true;
    /* jemalloc can neither remap a block nor give address space back. It also corrupts its list of
     * threads if one first calls it from the last round of key destructors. */
    return backend.is_anonymous && !backend.maps_big_blocks &&
           (use != MEMORY_ORDINARY || address_space_is_limited);
}

static void *obtain_from_backend(size_t size)
{
    backend_is_running++;
    /* Another backend's calloc might touch every page. */
    void *base = backend.is_anonymous ? backend.allocate_zeroed(1, size) : backend.allocate(size);
    backend_is_running--;
    return base;
}

bool memory_obtain(struct memory *memory, size_t size, enum memory_use use)
{
    *memory = (struct memory){
        .size = size, .is_mapped = needs_mapping(use), .is_huge = use == MEMORY_ON_HUGE_PAGES};
    memory->is_anonymous = memory->is_mapped || backend.is_anonymous;
    if (memory->is_mapped)
        memory->base = os_map(memory->size = round_up(size, os_page_size()));
    else
        memory->base = obtain_from_backend(size);
    if (!memory->base)
        return false;
    if (memory->is_huge)
        huge_pages_advise(memory->base, memory->size);
    update_footprint(memory);
    return true;
}

void memory_release(const struct memory *memory)
{
    UNPOISON(memory->base, memory->size);
    ADD_RELAXED(*gauge_of(memory), -memory->footprint);
    if (memory->is_mapped)
        os_unmap(memory->base, memory->size);
    else
        backend.release(memory->base);
}

bool memory_is_whole_mapping(const struct memory *memory)
{
    return memory->is_mapped || backend.maps_big_blocks;
}

bool memory_grew_by_new_pages(const struct memory *memory)
{
    /* When glibc cannot map a block, it cuts one from its heap. That never ends with a page. */
    return memory->is_mapped || is_aligned(memory->base + memory->footprint, os_page_size());
}

bool memory_can_grow(void)
{
    return backend.is_anonymous || backend.is_only_borrowed;
}

bool memory_resize(struct memory *memory, size_t size)
{
    UNPOISON(memory->base, memory->size);
    if (memory->is_mapped)
        size = round_up(size, os_page_size());
    char *base = memory->is_mapped ? os_remap(memory->base, memory->size, size)
                                   : backend.resize(memory->base, size);
    if (!base)
        return false;
    memory->base = base;
    memory->size = size;
    update_footprint(memory);
    return true;
}

static bool replace(const struct memory *memory, char *start, size_t size)
{
    /* Only jemalloc's memory is anonymous without being a whole mapping. */
    bool replaced =
        (memory_is_whole_mapping(memory) ? os_replace : os_replace_unreserved)(start, size);
    if (replaced && memory->is_huge)
        huge_pages_advise(start, size);
    return replaced;
}

bool memory_purge(const struct memory *memory, char *start, size_t size, bool may_advise)
{
    if (!may_advise && memory->is_anonymous && os_is_single_threaded())
        return replace(memory, start, size);
    return os_purge(start, size) && memory->is_anonymous;
}

bool memory_reset(const struct memory *memory, char *start, size_t size)
{
    /* No block lies in the first page, so it has the settings that the memory came with. */
    char *first_page = (char *)round_down((uintptr_t)memory->base, os_page_size());
    if (!os_settings_differ(first_page, (size_t)(start + size - first_page)))
        return false;
    if (memory->is_anonymous && replace(memory, start, size))
        return true;
    os_reset_settings(start, size);
    return false;
}

size_t memory_held(void)
{
    return LOAD_RELAXED(held_mapped) + LOAD_RELAXED(held_from_backend);
}

size_t memory_held_from_backend(void)
{
    return LOAD_RELAXED(held_from_backend);
}

const struct gauge_term memory_mapped_term = GAUGE_VARIABLE(GAUGE_HELD, held_mapped);
const struct gauge_term memory_from_backend_term = GAUGE_VARIABLE(GAUGE_HELD, held_from_backend);
