/* One mapping for each block. It is for a static program, where ours is the only malloc that was
 * linked. It serves only the heap, which asks for few blocks, and big ones. */
#include "backend/backend.h"
#include "base/bits.h"
#include "base/message.h"
#include "base/os.h"

/* At the start of the mapping. The block follows it. */
struct header {
    _Alignas(MALLOC_ALIGN) size_t length;
    uintptr_t seal;
};

static uintptr_t seal_of(const struct header *header)
{
    return ~((uintptr_t)header ^ header->length);
}

/* 0, which the kernel refuses, if the size is impossible. */
static size_t length_for(size_t size)
{
    return size <= PTRDIFF_MAX ? round_up(sizeof(struct header) + size, os_page_size()) : 0;
}

static void *block_in(struct header *header, size_t length)
{
    if (!header)
        return NULL;
    header->length = length;
    header->seal = seal_of(header);
    return header + 1;
}

/* Every pointer that the heap does not know comes here, and must not unmap anything. */
static struct header *header_of(void *block)
{
    struct header *header = (struct header *)block - 1;
    if (!is_aligned(header, os_page_size()) || header->seal != seal_of(header))
        message_abort("invalid pointer", block);
    return header;
}

static void *allocate(size_t size)
{
    size_t length = length_for(size);
    return block_in(os_map(length), length);
}

static void *allocate_zeroed(size_t count, size_t size)
{
    return allocate(count * size);
}

static void release(void *block)
{
    if (!block)
        return;
    struct header *header = header_of(block);
    os_unmap(header, header->length);
}

static void *resize(void *block, size_t size)
{
    if (!block)
        return allocate(size);
    struct header *header = header_of(block);
    size_t length = length_for(size);
    return block_in(os_remap(header, header->length, length), length);
}

static size_t usable_size(void *block)
{
    return block ? header_of(block)->length - sizeof(struct header) : 0;
}

bool backend_load_kernel(struct backend *table)
{
    *table = (struct backend){
        .allocate = allocate,
        .release = release,
        .allocate_zeroed = allocate_zeroed,
        .resize = resize,
        .usable_size = usable_size,
        .is_anonymous = true,
        .maps_big_blocks = true,
    };
    return true;
}
