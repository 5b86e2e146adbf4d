#define ALIGNED_INLINED_ADDBLOCK
#include "api/added_blocks.h"

#include "api/entries.h"
#include "api/link.h"
#include "arena/arena.h"
#include "base/loaded/loader.h"
#include "base/message.h"
#include "base/os.h"
#include "base/text.h"

#include <errno.h>

/* Pools are never unmapped, so readers need no lock. */
struct pool {
    struct arena_records records;
    struct pool *next;
    struct loaded_code owner;
    bool serves_all; /* it is the program's, and free takes its blocks */
    bool is_without_header;
    bool calls_without_owner; /* its owner imports the functions that pass none */
};

struct pool *added_pools;
static struct lock lock;
static bool is_exiting;

/* ---- Finding a pool ---- */

static bool is_owned_by(const struct pool *pool, const void *owner)
{
    return (uintptr_t)owner - (uintptr_t)pool->owner.start <
           (size_t)(pool->owner.end - pool->owner.start);
}

static struct pool *search(struct pool *first, const void *owner)
{
    while (first && !is_owned_by(first, owner))
        first = ACQUIRE(first->next);
    return first;
}

aligned_arena *added_search(const void *owner, const void *caller)
{
    struct pool *for_all = NULL;
    for (struct pool *pool = ACQUIRE(added_pools); pool; pool = ACQUIRE(pool->next)) {
        /* A return address can also lie in a library because its callback ended in a tail call. */
        if (is_owned_by(pool, owner) && (owner != caller || pool->calls_without_owner))
            return &pool->records.arena;
        for_all = pool->serves_all ? pool : for_all;
    }
    return for_all ? &for_all->records.arena : NULL;
}

const void *added_owner_without_header(const void *caller)
{
    struct pool *own = search(ACQUIRE(added_pools), caller);
    for (struct pool *pool = ACQUIRE(added_pools); pool && !own; pool = ACQUIRE(pool->next))
        own = pool->is_without_header ? pool : NULL;
    return own ? own->owner.start : NULL;
}

/* ---- Adding a block ---- */

static const char *why_refused(const void *memory, size_t size, int error)
{
    if (error == ENOMEM)
        return "there is no memory left to keep track of it";
    if (!memory || size > TLSF_SIZE_MAX)
        return "that is no memory";
    return size < ARENA_PIECE_MIN ? "the least is 128 bytes"
                                  : "it overlaps a block that was added before";
}

static bool is_in_program(const void *owner)
{
    struct object program = objects_first(object_is_program);
    return !program.dynamic || object_holds(&program, owner);
}

static void note_exit(void *unused)
{
    (void)unused;
    is_exiting = true;
}

/* libc calls this at exit too, when the library may still allocate. */
static void retire(void *pool)
{
    if (is_exiting)
        return;
    lock_acquire(&lock);
    for (struct pool **link = &added_pools; *link; link = &(*link)->next) {
        if (*link == pool) {
            PUBLISH(*link, (*link)->next);
            break;
        }
    }
    lock_release(&lock);
}

static bool passes_no_owner(const char *name, const void *unused)
{
    (void)unused;
    return starts_with(name, "libaligned_aligned_");
}

int call_at_unload(void (*function)(void *), void *argument, void *handle) __asm__("__cxa_atexit");

/* Another library may later get the same addresses, and must not get the pool. libc knows a library
 * by its variable __dso_handle, which has no symbol, but holds its own address. */
static bool tie_to_library(const struct object *object, void *context)
{
    struct pool *pool = context;
    if (!is_owned_by(pool, object->dynamic))
        return false;
    pool->calls_without_owner = object_imports_any(object, passes_no_owner, NULL);
    for (const ElfW(Phdr) *segment = object->segments;
         segment < object->segments + object->segment_count; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uintptr_t start = object->base + segment->p_vaddr;
        for (void **word = (void **)round_up(start, sizeof *word);
             (uintptr_t)(word + 1) <= start + segment->p_filesz; word++) {
            if (*word == word)
                call_at_unload(retire, pool, word);
        }
    }
    /* Handlers run in reverse order, and one with no handle runs only at exit. */
    call_at_unload(note_exit, NULL, NULL);
    return true;
}

/* A pool is put to use only once it has a block. NULL, with `*error`, if it cannot have this one.
 */
static struct pool *make_pool(void *memory, size_t size, const void *owner, int *error)
{
    struct pool *pool = os_map(sizeof *pool);
    *error = ENOMEM;
    if (!pool)
        return NULL;
    arena_format_records(&pool->records);
    *error = aligned_arena_add(&pool->records.arena, memory, size);
    if (*error != 0) {
        aligned_arena_destroy(&pool->records.arena);
        os_unmap(pool, sizeof *pool);
        return NULL;
    }
    /* Generated code is in no file, and gets a pool for that one call site. */
    if (!loader_code_at(owner, &pool->owner))
        pool->owner = (struct loaded_code){.start = owner, .end = (const char *)owner + 1};
    bool is_programs = is_in_program(owner);
    pool->serves_all = link_services()->get_stats && is_programs;
    pool->calls_without_owner = true;
    if (!is_programs)
        objects_find(tie_to_library, pool);
    return pool;
}

static void add_or_warn(void *memory, size_t size, const void *owner, bool is_without_header)
{
    int error = 0;
    lock_acquire(&lock);
    struct pool *pool = search(added_pools, owner);
    if (pool) {
        error = aligned_arena_add(&pool->records.arena, memory, size);
    } else if ((pool = make_pool(memory, size, owner, &error))) {
        pool->is_without_header = is_without_header;
        pool->next = added_pools;
        PUBLISH(added_pools, pool);
    }
    lock_release(&lock);
    if (error != 0)
        message_warn("malloc_addblock: ignoring %zu bytes at %p: %s", size, memory,
                     why_refused(memory, size, error));
}

EXPORT void libaligned_addblock_for(void *memory, size_t size, const void *owner)
{
    add_or_warn(memory, size, owner, false);
}

/* Binaries that were built with the header of 0.3 pass this variable's value as their owner. */
EXPORT void libaligned_addblock(void *memory, size_t size, const void **variable);
void libaligned_addblock(void *memory, size_t size, const void **variable)
{
    PUBLISH(*variable, variable);
    add_or_warn(memory, size, variable, false);
}

struct caller_search {
    const void *memory;
    const void *caller;
    const void *best;
    int best_score;
};

/* Of the objects that import the function, the likeliest caller holds the block, or else the return
 * address. */
static bool score_as_caller(const struct object *object, void *context)
{
    struct caller_search *search = context;
    int score = 1 + 2 * object_holds(object, search->memory) + object_holds(object, search->caller);
    if (object_imports(object, "malloc_addblock") && score > search->best_score) {
        search->best = object->dynamic;
        search->best_score = score;
    }
    return false;
}

/* After a tail call, the return address is not in the object that made it. */
void added_add_without_header(void *memory, size_t size, const void *caller)
{
    struct caller_search search = {memory, caller, caller, 0};
    objects_find(score_as_caller, &search);
    add_or_warn(memory, size, search.best, true);
}
