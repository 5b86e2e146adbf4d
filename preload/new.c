/* The eight forms of operator new. Without them, a program that links jemalloc would take `new`
 * from jemalloc and give the blocks to our free. Exceptions pass through these C frames. */
#include "base/bits.h"
#include "host/cxx_runtime.h"
#include "host/operators.h"
#include "runtime/standard.h"

#include <stdlib.h>

void *new_object(size_t size) OPERATOR(NEW);
void *new_array(size_t size) OPERATOR(NEW_ARRAY);
void *new_aligned(size_t size, size_t align) OPERATOR(NEW ALIGN_VAL_T);
void *new_array_aligned(size_t size, size_t align) OPERATOR(NEW_ARRAY ALIGN_VAL_T);
void *new_nothrow(size_t size, const void *tag) OPERATOR(NEW NOTHROW_T);
void *new_array_nothrow(size_t size, const void *tag) OPERATOR(NEW_ARRAY NOTHROW_T);
void *new_aligned_nothrow(size_t size, size_t align, const void *tag)
    OPERATOR(NEW ALIGN_VAL_T NOTHROW_T);
void *new_array_aligned_nothrow(size_t size, size_t align, const void *tag)
    OPERATOR(NEW_ARRAY ALIGN_VAL_T NOTHROW_T);

static void *try_plain(size_t size, const void *caller)
{
    return DISPATCH_ON_BEHALF_OF(ENTRY_NEW, caller, malloc(size));
}

static void *try_aligned(size_t size, size_t align, const void *caller)
{
    void *block = NULL;
    int error = DISPATCH_ON_BEHALF_OF(ENTRY_ALIGNED_NEW, caller,
                                      posix_memalign(&block, max_size(align, sizeof block), size));
    return error == 0 ? block : NULL;
}

/* Each form first lets a library's own version of it serve the call. */
#define DEFER(form, function, ...)                                                                 \
    do {                                                                                           \
        __typeof__(&(function)) displaced = operator_displaced(form);                              \
        if (displaced)                                                                             \
            return displaced(__VA_ARGS__);                                                         \
    } while (0)

/* Our own definitions, whether or not the program has replaced them. */
static void *own_new_object(size_t size) __attribute__((alias(NEW)));
static void *own_new_array(size_t size) __attribute__((alias(NEW_ARRAY)));
static void *own_new_aligned(size_t size, size_t align) __attribute__((alias(NEW ALIGN_VAL_T)));
static void *own_new_array_aligned(size_t size, size_t align)
    __attribute__((alias(NEW_ARRAY ALIGN_VAL_T)));

/* Through a volatile, as a compiler takes a function and its alias to be equal. */
static bool differs(void *volatile bound, void *own)
{
    return bound != own;
}

#define IS_REPLACED(form, function)                                                                \
    (differs((void *)(function), (void *)own_##function) || operator_displaced(form))

static NOINLINE void *new_object_slowly(size_t size, const void *caller)
{
    DEFER(NEW_OBJECT, new_object, size);
    void *block = try_plain(size, caller);
    for (; UNLIKELY(!block); block = try_plain(size, caller))
        cxx_handle_failed_new(caller);
    return block;
}

static NOINLINE void *new_aligned_slowly(size_t size, size_t align, const void *caller)
{
    DEFER(NEW_ALIGNED, new_aligned, size, align);
    if (UNLIKELY(!is_power_of_two(align)))
        cxx_throw_bad_alloc(caller);
    void *block = try_aligned(size, align, caller);
    for (; UNLIKELY(!block); block = try_aligned(size, align, caller))
        cxx_handle_failed_new(caller);
    return block;
}

static NOINLINE void *new_array_slowly(size_t size, const void *caller)
{
    DEFER(NEW_MANY, new_array, size);
    return differs((void *)new_object, (void *)own_new_object) ? new_object(size)
                                                               : new_object_slowly(size, caller);
}

static NOINLINE void *new_array_aligned_slowly(size_t size, size_t align, const void *caller)
{
    DEFER(NEW_MANY_ALIGNED, new_array_aligned, size, align);
    return differs((void *)new_aligned, (void *)own_new_aligned)
               ? new_aligned(size, align)
               : new_aligned_slowly(size, align, caller);
}

CACHE_ALIGNED void *new_object(size_t size)
{
    void *block = fast_allocate(&routing.unwrapped, size, 1, true);
    return LIKELY(block) ? block : new_object_slowly(size, RETURN_ADDRESS());
}

CACHE_ALIGNED void *new_array(size_t size)
{
    void *block = fast_allocate(&routing.unwrapped, size, 1, true);
    return LIKELY(block) ? block : new_array_slowly(size, RETURN_ADDRESS());
}

void *new_aligned(size_t size, size_t align)
{
    void *block = standard_from_cache(&routing.unwrapped, size, align);
    return LIKELY(block) ? block : new_aligned_slowly(size, align, RETURN_ADDRESS());
}

void *new_array_aligned(size_t size, size_t align)
{
    void *block = standard_from_cache(&routing.unwrapped, size, align);
    return LIKELY(block) ? block : new_array_aligned_slowly(size, align, RETURN_ADDRESS());
}

/* A nothrow form must call the throwing form and catch, which C cannot do. That matters only if the
 * throwing form was replaced or memory ran out, and then the C++ runtime's own form does it. */
struct nothrow_form {
    const char *mangled_name;
    void *_Atomic in_runtime;
};

static void *find_in_runtime(struct nothrow_form *form)
{
    if (!form->in_runtime)
        form->in_runtime = cxx_runtime_definition(form->mangled_name);
    return form->in_runtime;
}

static void *plain_nothrow(struct nothrow_form *form, void *(*throwing)(size_t), bool replaced,
                           size_t size, const void *tag, const void *caller)
{
    void *block = replaced ? NULL : try_plain(size, caller);
    if (block)
        return block;
    void *(*catching)(size_t, const void *) = find_in_runtime(form);
    if (catching)
        return catching(size, tag);
    return replaced ? throwing(size) : NULL;
}

static void *aligned_nothrow(struct nothrow_form *form, void *(*throwing)(size_t, size_t),
                             bool replaced, size_t size, size_t align, const void *tag,
                             const void *caller)
{
    void *block = replaced || !is_power_of_two(align) ? NULL : try_aligned(size, align, caller);
    if (block)
        return block;
    void *(*catching)(size_t, size_t, const void *) = find_in_runtime(form);
    if (catching)
        return catching(size, align, tag);
    return replaced ? throwing(size, align) : NULL;
}

void *new_nothrow(size_t size, const void *tag)
{
    static struct nothrow_form form = {.mangled_name = NEW NOTHROW_T};
    void *block = fast_allocate(&routing.unwrapped, size, 1, true);
    if (LIKELY(block))
        return block;
    DEFER(NEW_OBJECT_NOTHROW, new_nothrow, size, tag);
    return plain_nothrow(&form, new_object, IS_REPLACED(NEW_OBJECT, new_object), size, tag,
                         RETURN_ADDRESS());
}

void *new_array_nothrow(size_t size, const void *tag)
{
    static struct nothrow_form form = {.mangled_name = NEW_ARRAY NOTHROW_T};
    void *block = fast_allocate(&routing.unwrapped, size, 1, true);
    if (LIKELY(block))
        return block;
    DEFER(NEW_MANY_NOTHROW, new_array_nothrow, size, tag);
    bool replaced = IS_REPLACED(NEW_MANY, new_array) || IS_REPLACED(NEW_OBJECT, new_object);
    return plain_nothrow(&form, new_array, replaced, size, tag, RETURN_ADDRESS());
}

void *new_aligned_nothrow(size_t size, size_t align, const void *tag)
{
    static struct nothrow_form form = {.mangled_name = NEW ALIGN_VAL_T NOTHROW_T};
    DEFER(NEW_ALIGNED_NOTHROW, new_aligned_nothrow, size, align, tag);
    bool replaced = IS_REPLACED(NEW_ALIGNED, new_aligned);
    return aligned_nothrow(&form, new_aligned, replaced, size, align, tag, RETURN_ADDRESS());
}

void *new_array_aligned_nothrow(size_t size, size_t align, const void *tag)
{
    static struct nothrow_form form = {.mangled_name = NEW_ARRAY ALIGN_VAL_T NOTHROW_T};
    DEFER(NEW_MANY_ALIGNED_NOTHROW, new_array_aligned_nothrow, size, align, tag);
    bool replaced =
        IS_REPLACED(NEW_MANY_ALIGNED, new_array_aligned) || IS_REPLACED(NEW_ALIGNED, new_aligned);
    return aligned_nothrow(&form, new_array_aligned, replaced, size, align, tag, RETURN_ADDRESS());
}
