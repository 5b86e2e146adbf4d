#include "arena/tlsf.h"

#include "base/message.h"

#include <string.h>

#define NO_LIST SIZE_MAX

/* Steps of 16 bytes up to 256, and then eight for each doubling. */
static size_t list_of(size_t size)
{
    unsigned step_log = floor_log2(size | 128) - 3;
    return (size_t)(step_log - 4) * 8 + (size >> step_log);
}

static uint64_t *heads_of(const struct tlsf *tlsf)
{
    return tlsf_at(tlsf, tlsf->heads);
}

static struct tlsf_block *block_after(struct tlsf_block *block, size_t size)
{
    return (struct tlsf_block *)((char *)block + size);
}

/* A size is the only thing whose order of writes matters: it must never lead to a header that has
 * not been written yet. */
static void set_size(struct tlsf_block *block, size_t size, uint64_t flags)
{
    COMPILER_FENCE();
    block->size_and_flags = size | flags;
    COMPILER_FENCE();
}

/* ---- The lists ---- */

/* Its neighbours must be live. */
static void make_free(struct tlsf *tlsf, struct tlsf_block *block, size_t size)
{
    set_size(block, size, TLSF_FREE);
    struct tlsf_block *after = block_after(block, size);
    ((uint64_t *)after)[-1] = size;
    after->size_and_flags |= TLSF_PREVIOUS_IS_FREE;

    size_t list = list_of(size);
    uint64_t *head = &heads_of(tlsf)[list];
    block->next = *head;
    block->previous = 0;
    if (*head)
        ((struct tlsf_block *)tlsf_at(tlsf, *head))->previous = tlsf_offset(tlsf, block);
    *head = tlsf_offset(tlsf, block);
    tlsf->used_lists[list / 64] |= UINT64_C(1) << list % 64;
}

/* Returns its size. */
static size_t unlist(struct tlsf *tlsf, struct tlsf_block *block)
{
    size_t size = tlsf_size(block);
    /* No list is for such a size. */
    if (UNLIKELY((uint64_t)size >> (tlsf->list_count / 8 + 7) != 0))
        message_abort(TLSF_OVERWRITTEN, tlsf_data(block));
    if (block->next)
        ((struct tlsf_block *)tlsf_at(tlsf, block->next))->previous = block->previous;
    if (block->previous) {
        ((struct tlsf_block *)tlsf_at(tlsf, block->previous))->next = block->next;
        return size;
    }
    size_t list = list_of(size);
    heads_of(tlsf)[list] = block->next;
    if (!block->next)
        tlsf->used_lists[list / 64] &= ~(UINT64_C(1) << list % 64);
    return size;
}

static size_t first_used_list(const struct tlsf *tlsf, size_t from)
{
    uint64_t wanted = UINT64_MAX << from % 64;
    for (size_t word = from / 64; word < COUNT_OF(tlsf->used_lists); word++, wanted = UINT64_MAX) {
        if (tlsf->used_lists[word] & wanted)
            return word * 64 + (size_t)__builtin_ctzll(tlsf->used_lists[word] & wanted);
    }
    return NO_LIST;
}

static size_t last_used_list(const struct tlsf *tlsf)
{
    for (size_t word = COUNT_OF(tlsf->used_lists); word-- > 0;) {
        if (tlsf->used_lists[word])
            return word * 64 + 63 - (size_t)__builtin_clzll(tlsf->used_lists[word]);
    }
    return NO_LIST;
}

size_t tlsf_lists_for(size_t pool_size)
{
    return list_of(pool_size) + 1;
}

void tlsf_move_lists(struct tlsf *tlsf, uint64_t *heads, size_t count)
{
    memset(heads, 0, count * sizeof *heads);
    memcpy(heads, heads_of(tlsf), (size_t)tlsf->list_count * sizeof *heads);
    tlsf->heads = tlsf_offset(tlsf, heads);
    tlsf->list_count = count;
}

void tlsf_empty_lists(struct tlsf *tlsf)
{
    memset(heads_of(tlsf), 0, (size_t)tlsf->list_count * sizeof(uint64_t));
    memset(tlsf->used_lists, 0, sizeof tlsf->used_lists);
}

void tlsf_clear(struct tlsf *tlsf)
{
    static atomic_uint clearings;
    tlsf_empty_lists(tlsf);
    /* With these top bits, a seal is never an offset or zero. */
    uint64_t seed = scramble((uintptr_t)&clearings + ADD_RELAXED(clearings, 1));
    tlsf->secret = scramble(seed ^ tlsf->secret ^ (uintptr_t)tlsf) >> 2 | UINT64_C(1) << 63;
}

void tlsf_add_pool(struct tlsf *tlsf, struct tlsf_pool pool)
{
    /* The pool ends with a header of size 0, which is neither free nor sealed. */
    struct tlsf_block *last = tlsf_block_of(pool.end);
    last->size_and_flags = last->seal = 0;
    make_free(tlsf, (struct tlsf_block *)pool.start, (size_t)((char *)last - pool.start));
}

/* ---- Allocating and freeing ---- */

/* Makes a live block of `size` out of `room` bytes that are in no list, and frees the rest. */
static void keep_front(struct tlsf *tlsf, struct tlsf_block *block, size_t room, size_t size,
                       uint64_t flags)
{
    if (room - size >= TLSF_BLOCK_MIN) {
        make_free(tlsf, block_after(block, size), room - size);
    } else {
        size = room;
        block_after(block, size)->size_and_flags &= ~(uint64_t)TLSF_PREVIOUS_IS_FREE;
    }
    set_size(block, size, flags);
    block->seal = tlsf_seal_for(tlsf, block);
}

/* What must be left free in front. It is nothing, or a block. */
static size_t gap_in(struct tlsf_block *block, size_t align)
{
    size_t gap = gap_to_alignment(tlsf_data(block), align);
    return gap > 0 && gap < TLSF_BLOCK_MIN ? gap + align : gap;
}

static struct tlsf_block *head_that_fits(const struct tlsf *tlsf, size_t list, size_t size,
                                         size_t align)
{
    if (list == NO_LIST)
        return NULL;
    struct tlsf_block *block = tlsf_at(tlsf, heads_of(tlsf)[list]);
    return tlsf_size(block) >= size + gap_in(block, align) ? block : NULL;
}

/* Looks at three blocks at most: the smallest that may fit, the smallest that must, and a big one.
 */
static struct tlsf_block *find(const struct tlsf *tlsf, size_t size, size_t align)
{
    size_t certain = align > TLSF_HEADER ? size + align + TLSF_HEADER : size;
    struct tlsf_block *block =
        head_that_fits(tlsf, first_used_list(tlsf, list_of(size)), size, align);
    if (!block)
        block = head_that_fits(tlsf, first_used_list(tlsf, list_of(certain) + 1), size, align);
    return block ? block : head_that_fits(tlsf, last_used_list(tlsf), size, align);
}

__attribute__((flatten)) struct tlsf_block *tlsf_allocate(struct tlsf *tlsf, size_t size,
                                                          size_t align)
{
    struct tlsf_block *found = find(tlsf, size, align);
    if (!found)
        return NULL;
    size_t gap = gap_in(found, align);
    struct tlsf_block *block = block_after(found, gap);
    keep_front(tlsf, block, unlist(tlsf, found) - gap, size, 0);
    if (gap > 0)
        make_free(tlsf, found, gap);
    return block;
}

static size_t absorb_next(struct tlsf *tlsf, struct tlsf_block *block)
{
    struct tlsf_block *after = block_after(block, tlsf_size(block));
    return tlsf_size(block) + (after->size_and_flags & TLSF_FREE ? unlist(tlsf, after) : 0);
}

__attribute__((flatten)) void tlsf_free(struct tlsf *tlsf, struct tlsf_block *block)
{
    size_t size = absorb_next(tlsf, block);
    block->seal = 0;
    if (block->size_and_flags & TLSF_PREVIOUS_IS_FREE) {
        block = (struct tlsf_block *)((char *)block - ((uint64_t *)block)[-1]);
        size += unlist(tlsf, block);
    }
    make_free(tlsf, block, size);
}

bool tlsf_resize_in_place(struct tlsf *tlsf, struct tlsf_block *block, size_t size)
{
    struct tlsf_block *after = block_after(block, tlsf_size(block));
    if (size > tlsf_size(block) + (after->size_and_flags & TLSF_FREE ? tlsf_size(after) : 0))
        return false;
    /* A free block that began so near the next header would write its links over that size. */
    if (size + TLSF_HEADER == tlsf_size(block))
        return true;
    uint64_t flags = block->size_and_flags & TLSF_FLAGS;
    keep_front(tlsf, block, absorb_next(tlsf, block), size, flags);
    return true;
}

size_t tlsf_largest_free(struct tlsf *tlsf)
{
    size_t list = last_used_list(tlsf);
    if (list == NO_LIST)
        return 0;
    struct tlsf_block *largest = tlsf_at(tlsf, heads_of(tlsf)[list]);
    for (struct tlsf_block *block = largest; block->next;) {
        block = tlsf_at(tlsf, block->next);
        largest = tlsf_size(block) > tlsf_size(largest) ? block : largest;
    }
    /* At the head of its list, a request of that size finds it. */
    make_free(tlsf, largest, unlist(tlsf, largest));
    return tlsf_size(largest);
}

static bool leads_on(const struct tlsf_block *block, const struct tlsf_block *last)
{
    size_t size = tlsf_size(block);
    return size >= TLSF_BLOCK_MIN && size <= (size_t)((const char *)last - (const char *)block);
}

/* A free block repeats its size at its end. */
static bool is_intact(const struct tlsf *tlsf, struct tlsf_block *block,
                      bool (*is_waiting)(const struct tlsf *, const struct tlsf_block *))
{
    if (block->size_and_flags & TLSF_FREE)
        return ((uint64_t *)block_after(block, tlsf_size(block)))[-1] == tlsf_size(block);
    return block->seal == tlsf_seal_for(tlsf, block) || is_waiting(tlsf, block);
}

struct tlsf_block *tlsf_first_overwritten(const struct tlsf *tlsf, struct tlsf_pool pool,
                                          const struct tlsf_block *until,
                                          bool (*is_waiting)(const struct tlsf *,
                                                             const struct tlsf_block *))
{
    struct tlsf_block *last = tlsf_block_of(pool.end);
    for (struct tlsf_block *block = (struct tlsf_block *)pool.start;
         block <= until && block != last; block = block_after(block, tlsf_size(block))) {
        if (!leads_on(block, last) || !is_intact(tlsf, block, is_waiting))
            return block;
    }
    return NULL;
}

bool tlsf_rebuild(struct tlsf *tlsf, struct tlsf_pool pool, bool frees_unsealed,
                  struct tlsf_census *live)
{
    struct tlsf_block *last = tlsf_block_of(pool.end);
    struct tlsf_block *free_run = NULL;
    for (struct tlsf_block *block = (struct tlsf_block *)pool.start;;) {
        size_t size = tlsf_size(block);
        if (block != last && !leads_on(block, last))
            return false;
        if (block != last && ((block->size_and_flags & TLSF_FREE) ||
                              (frees_unsealed && block->seal != tlsf_seal_for(tlsf, block)))) {
            free_run = free_run ? free_run : block;
        } else {
            set_size(block, size, 0);
            if (free_run)
                make_free(tlsf, free_run, (size_t)((char *)block - (char *)free_run));
            free_run = NULL;
            if (block == last)
                return true;
            block->seal = tlsf_seal_for(tlsf, block);
            live->blocks++;
            live->bytes += size - TLSF_HEADER;
        }
        block = block_after(block, size);
    }
}
