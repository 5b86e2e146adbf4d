#define ALIGNED_NO_MACROS
/* Inline definitions could not be weak. */
#define ALIGNED_INLINED_MALLOC
#include "every_call.h"

#include "../host.h"
#include "aligned_arena.h"
#include "aligned_malloc.h"
#include "api/entries.h"
#include "base/standard.h"

#if __SIZEOF_SIZE_T__ == 8
#define SIZE_T "m"
#else
#define SIZE_T "j"
#endif
#define OPERATOR(name) __asm__(name) __attribute__((weak))
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

void *new_object(size_t size) OPERATOR("_Znw" SIZE_T);
void *new_array(size_t size) OPERATOR("_Zna" SIZE_T);
void *new_nothrow(size_t size, const void *tag) OPERATOR("_Znw" SIZE_T NOTHROW);
void *new_array_nothrow(size_t size, const void *tag) OPERATOR("_Zna" SIZE_T NOTHROW);
void *new_aligned(size_t size, size_t align) OPERATOR("_Znw" SIZE_T ALIGNED);
void *new_array_aligned(size_t size, size_t align) OPERATOR("_Zna" SIZE_T ALIGNED);
void *new_aligned_nothrow(size_t size, size_t align, const void *tag)
    OPERATOR("_Znw" SIZE_T ALIGNED NOTHROW);
void *new_array_aligned_nothrow(size_t size, size_t align, const void *tag)
    OPERATOR("_Zna" SIZE_T ALIGNED NOTHROW);
void delete_object(void *block) OPERATOR("_ZdlPv");

/* musl has none, so there it is the injected one. */
#pragma weak pvalloc

/* These are there only if libaligned.so is. */
#pragma weak libaligned_posix_memalign
#pragma weak aligned_malloc
#pragma weak aligned_calloc
#pragma weak aligned_realloc
#pragma weak aligned_arena_main
#pragma weak aligned_arena_malloc
#pragma weak aligned_arena_calloc

enum call {
    MALLOC,
    CALLOC,
    REALLOC_NULL,
    REALLOC_UP,
    REALLOC_DOWN,
    REALLOCARRAY,
    NEW,
    NEW_ARRAY,
    NEW_NOTHROW,
    NEW_ARRAY_NOTHROW,
    NEW_ALIGNED,
    NEW_ARRAY_ALIGNED,
    NEW_ALIGNED_NOTHROW,
    NEW_ARRAY_ALIGNED_NOTHROW,
    POSIX_MEMALIGN,
    MEMALIGN,
    ALIGNED_ALLOC,
    VALLOC,
    PVALLOC,
    API_MALLOC,
    API_CALLOC,
    API_REALLOC,
    API_STORE,
    ARENA_MALLOC,
    ARENA_CALLOC,
    CALL_COUNT
};
enum { ASKED = 32, BLOCKS = 24 };

static void *grown(size_t old_size, size_t size)
{
    void *block = malloc(old_size);
    REQUIRE(block);
    pattern_write(block, old_size, 1);
    block = realloc(block, size);
    REQUIRE(block && pattern_holds(block, min_size(old_size, size), 1));
    return block;
}

static void *allocate(enum call call, size_t size)
{
    void *block = NULL;
    switch (call) {
    case MALLOC:
        return malloc(size);
    case CALLOC:
        block = calloc(1, size);
        REQUIRE(block && is_all_zero(block, size));
        return block;
    case REALLOC_NULL:
        return realloc(opaque_pointer(NULL), size);
    case REALLOC_UP:
        return grown(size / 2, size);
    case REALLOC_DOWN:
        return grown(size + 20, size);
    case REALLOCARRAY:
        return reallocarray(malloc(1), 1, size);
    case NEW:
        return new_object(size);
    case NEW_ARRAY:
        return new_array(size);
    case NEW_NOTHROW:
        return new_nothrow(size, "");
    case NEW_ARRAY_NOTHROW:
        return new_array_nothrow(size, "");
    case NEW_ALIGNED:
        return new_aligned(size, ASKED);
    case NEW_ARRAY_ALIGNED:
        return new_array_aligned(size, ASKED);
    case NEW_ALIGNED_NOTHROW:
        return new_aligned_nothrow(size, ASKED, "");
    case NEW_ARRAY_ALIGNED_NOTHROW:
        return new_array_aligned_nothrow(size, ASKED, "");
    case POSIX_MEMALIGN:
        return posix_memalign(&block, ASKED, size) == 0 ? block : NULL;
    case MEMALIGN:
        return memalign(ASKED, size);
    case ALIGNED_ALLOC:
        return aligned_alloc(ASKED, size);
    case VALLOC:
        return valloc(size);
    case PVALLOC:
        return pvalloc(size);
    case API_MALLOC:
        return aligned_malloc(ASKED, size);
    case API_CALLOC:
        return aligned_calloc(ASKED, 1, size);
    case API_REALLOC:
        return aligned_realloc(malloc(1), ASKED, size);
    case API_STORE:
        return libaligned_posix_memalign(&block, ASKED, size, NULL) == 0 ? block : NULL;
    case ARENA_MALLOC:
        return aligned_arena_malloc(aligned_arena_main(), ASKED, size);
    default:
        return aligned_arena_calloc(aligned_arena_main(), ASKED, 1, size);
    }
}

static size_t setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

/* With so many blocks alive at once, they are not all aligned by luck. */
static bool is_ruled(enum call call)
{
    char *blocks[BLOCKS];
    size_t size = setting("SIZE");
    bool all_are = true;
    for (unsigned i = 0; i < BLOCKS; i++) {
        blocks[i] = require_aligned(allocate(call, size), call >= NEW_ALIGNED ? ASKED : 16);
        all_are &= is_aligned(blocks[i] + setting("OFFSET"), setting("ALIGN"));
        REQUIRE(malloc_usable_size(blocks[i]) >= size);
        pattern_write(blocks[i], malloc_usable_size(blocks[i]), i);
    }
    for (unsigned i = 0; i < BLOCKS; i++) {
        REQUIRE(pattern_holds(blocks[i], malloc_usable_size(blocks[i]), i));
        (call >= NEW && call <= NEW_ARRAY_NOTHROW ? delete_object : free)(blocks[i]);
    }
    return all_are;
}

static const char *try_calls(void)
{
    bool any[2] = {false, false};
    bool all[2] = {true, true};
    for (enum call call = 0; call < (aligned_malloc ? CALL_COUNT : API_MALLOC); call++) {
        if (call >= NEW && call < POSIX_MEMALIGN && !new_object)
            continue;
        bool ruled = is_ruled(call);
        all[call >= NEW_ALIGNED] &= ruled;
        /* Whole pages may be aligned with no rule. */
        any[call >= NEW_ALIGNED] |= ruled && call != VALLOC && call != PVALLOC;
    }
    if (all[0] && (all[1] || !any[1]))
        return all[1] ? "all" : "plain";
    return any[0] || any[1] ? "some" : "none";
}

const char *every_call(void)
{
    /* The second round finds its call sites known, and its blocks in the cache. */
    const char *first = try_calls();
    return strcmp(first, try_calls()) == 0 ? first : "some";
}

const char *every_call_at_load;

__attribute__((constructor)) static void call_at_load(void)
{
    every_call_at_load = try_calls();
}
