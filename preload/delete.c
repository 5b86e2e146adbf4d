/* The twelve forms of operator delete. Each tries the cache, which is closed to it if any form has
 * been replaced. Then it lets a library's own version serve the call, and otherwise calls the form
 * that the C++ standard defines it by. */
#include "host/operators.h"
#include "runtime/standard.h"

#include <stdlib.h>

#define DEFINE_DELETE(function, mangled_name, form, parameters, arguments, otherwise)              \
    void function parameters OPERATOR(mangled_name);                                               \
    static NOINLINE void function##_slowly parameters                                              \
    {                                                                                              \
        __typeof__(&(function)) displaced = operator_displaced(form);                              \
        if (displaced)                                                                             \
            displaced arguments;                                                                   \
        else                                                                                       \
            (otherwise);                                                                           \
    }                                                                                              \
    CACHE_ALIGNED void function parameters                                                         \
    {                                                                                              \
        if (LIKELY(fast_free_small(&routing.unwrapped, block)))                                    \
            return;                                                                                \
        if (PEEK(routing.unwrapped.frees) != 0)                                                    \
            standard_free_miss(block);                                                             \
        else                                                                                       \
            function##_slowly arguments;                                                           \
    }

static void *checked(void *block, size_t align)
{
    standard_check_sized_free(block, (struct sized_free){.is_delete = true, .align = align});
    return block;
}

static void *checked_size(void *block, size_t size, size_t align)
{
    standard_check_sized_free(block, (struct sized_free){true, true, size, align});
    return block;
}

// clang-format off
DEFINE_DELETE(delete_object, DELETE, DELETE_OBJECT,
              (void *block), (block),
              free(checked(block, 0)))
DEFINE_DELETE(delete_sized, DELETE SIZE_T, DELETE_SIZED,
              (void *block, size_t size), (block, size),
              delete_object(checked_size(block, size, 0)))
DEFINE_DELETE(delete_nothrow, DELETE NOTHROW_T, DELETE_NOTHROW,
              (void *block, const void *tag), (block, tag),
              delete_object(block))
DEFINE_DELETE(delete_aligned, DELETE ALIGN_VAL_T, DELETE_ALIGNED,
              (void *block, size_t align), (block, align),
              free(checked(block, align)))
DEFINE_DELETE(delete_sized_aligned, DELETE SIZE_T ALIGN_VAL_T, DELETE_SIZED_ALIGNED,
              (void *block, size_t size, size_t align), (block, size, align),
              delete_aligned(checked_size(block, size, align), align))
DEFINE_DELETE(delete_aligned_nothrow, DELETE ALIGN_VAL_T NOTHROW_T, DELETE_ALIGNED_NOTHROW,
              (void *block, size_t align, const void *tag), (block, align, tag),
              delete_aligned(block, align))
DEFINE_DELETE(delete_array, DELETE_ARRAY, DELETE_MANY,
              (void *block), (block),
              delete_object(block))
DEFINE_DELETE(delete_array_sized, DELETE_ARRAY SIZE_T, DELETE_MANY_SIZED,
              (void *block, size_t size), (block, size),
              delete_array(checked_size(block, size, 0)))
DEFINE_DELETE(delete_array_nothrow, DELETE_ARRAY NOTHROW_T, DELETE_MANY_NOTHROW,
              (void *block, const void *tag), (block, tag),
              delete_array(block))
DEFINE_DELETE(delete_array_aligned, DELETE_ARRAY ALIGN_VAL_T, DELETE_MANY_ALIGNED,
              (void *block, size_t align), (block, align),
              delete_aligned(block, align))
DEFINE_DELETE(delete_array_sized_aligned, DELETE_ARRAY SIZE_T ALIGN_VAL_T, DELETE_MANY_SIZED_ALIGNED,
              (void *block, size_t size, size_t align), (block, size, align),
              delete_array_aligned(checked_size(block, size, align), align))
DEFINE_DELETE(delete_array_aligned_nothrow, DELETE_ARRAY ALIGN_VAL_T NOTHROW_T,
              DELETE_MANY_ALIGNED_NOTHROW,
              (void *block, size_t align, const void *tag), (block, align, tag),
              delete_array_aligned(block, align))
// clang-format on
