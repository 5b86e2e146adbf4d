#include "arena/annotate.h"

#include "arena/ranges.h"

#ifdef HAVE_VALGRIND_MEMCHECK_H
#include <valgrind/memcheck.h>
#define TELL_VALGRIND(request) request
#define ASK_VALGRIND(request) ((uintptr_t)(request))
#else
#define TELL_VALGRIND(request) (void)0
#define ASK_VALGRIND(request) ((uintptr_t)0)
#endif

#define IN_SANITIZER(name) __asm__(name) __attribute__((weak, visibility("default")))
void asan_poison(const void *start, size_t size) IN_SANITIZER("__asan_poison_memory_region");
void asan_unpoison(const void *start, size_t size) IN_SANITIZER("__asan_unpoison_memory_region");
void *asan_first_poisoned(void *start, size_t size) IN_SANITIZER("__asan_region_is_poisoned");
void tsan_acquire(const void *address) IN_SANITIZER("__tsan_acquire");
void tsan_release(const void *address) IN_SANITIZER("__tsan_release");
void msan_unpoison(const void *start, size_t size) IN_SANITIZER("__msan_unpoison");
void lsan_add_root(const void *start, size_t size) IN_SANITIZER("__lsan_register_root_region");
void lsan_remove_root(const void *start, size_t size) IN_SANITIZER("__lsan_unregister_root_region");

void annotate_written(const void *start, size_t size)
{
    if (msan_unpoison)
        msan_unpoison(start, size);
}

void annotate_may_hold_pointers(const void *start, size_t size, bool may_hold)
{
    if (lsan_add_root)
        (may_hold ? lsan_add_root : lsan_remove_root)(start, size);
}

bool annotations_are_wanted(void)
{
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) ||                           \
    defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
    /* The tests' own build would trip over the headers. */
    return false;
#else
    /* Of valgrind's tools, only memcheck answers this. */
    return asan_poison || tsan_acquire || ASK_VALGRIND(VALGRIND_GET_VBITS("", &(char){0}, 1)) == 1;
#endif
}

void annotate_enter(void)
{
    TELL_VALGRIND(VALGRIND_DISABLE_ERROR_REPORTING);
}

void annotate_locked(const void *arena)
{
    if (tsan_acquire)
        tsan_acquire(arena);
}

void annotate_unlocking(const void *arena)
{
    if (tsan_release)
        tsan_release(arena);
}

void annotate_leave(void)
{
    TELL_VALGRIND(VALGRIND_ENABLE_ERROR_REPORTING);
}

void annotate_arena_ends(const void *arena)
{
    (void)arena;
    if (ASK_VALGRIND(VALGRIND_MEMPOOL_EXISTS(arena)))
        TELL_VALGRIND(VALGRIND_DESTROY_MEMPOOL(arena));
}

void annotate_arena_begins(const void *arena)
{
    annotate_arena_ends(arena);
    TELL_VALGRIND(VALGRIND_CREATE_MEMPOOL(arena, 0, false));
}

void annotate_forbidden(const void *start, size_t size)
{
    TELL_VALGRIND((void)VALGRIND_MAKE_MEM_NOACCESS(start, size));
    if (asan_poison)
        asan_poison(start, size);
}

void annotate_allowed(const void *start, size_t size)
{
    TELL_VALGRIND((void)VALGRIND_MAKE_MEM_UNDEFINED(start, size));
    if (asan_unpoison)
        asan_unpoison(start, size);
}

/* memcheck's search for leaks gives up if it knows a block inside another arena's block. */
static bool is_in_inner_arena(const void *block)
{
    struct arena_range range;
    return ranges_find(block, &range) && ranges_find((const void *)range.start, &range);
}

void annotate_allocated(const void *arena, const void *block, size_t size)
{
    (void)arena;
    annotate_allowed(block, size);
    if (!is_in_inner_arena(block))
        TELL_VALGRIND(VALGRIND_MEMPOOL_ALLOC(arena, block, size));
}

void annotate_resized(const void *arena, const void *block, size_t earlier, size_t size)
{
    (void)arena;
    TELL_VALGRIND(VALGRIND_MEMPOOL_CHANGE(arena, block, block, size));
    if (size > earlier)
        annotate_allowed((const char *)block + earlier, size - earlier);
    else
        annotate_forbidden((const char *)block + size, earlier - size);
}

void annotate_freed(const void *arena, const void *block, size_t usable)
{
    (void)arena;
    TELL_VALGRIND(VALGRIND_MEMPOOL_FREE(arena, block));
    annotate_forbidden(block, usable);
}

size_t annotated_size(void *block, size_t usable)
{
    uintptr_t end = asan_first_poisoned
                        ? (uintptr_t)asan_first_poisoned(block, usable)
                        : ASK_VALGRIND(VALGRIND_CHECK_MEM_IS_ADDRESSABLE(block, usable));
    return end != 0 ? end - (uintptr_t)block : usable;
}
