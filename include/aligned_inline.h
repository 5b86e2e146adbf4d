/* Not for direct use: aligned_malloc.h and aligned_arena.h each include this at their end.
 * SPDX-License-Identifier: MIT
 *
 * Memory that a shared library adds with malloc_addblock is used only for that library, so each
 * call must identify its caller. The return address cannot do that after tail-call optimisation.
 * So in code that is compiled for a shared library, these definitions pass the address of a string
 * constant, which lies in that library.
 */
#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define ALIGNED_INLINE extern __inline__ __attribute__((__gnu_inline__, __always_inline__))
#define ALIGNED_ATTRIBUTES(...) __attribute__((__VA_ARGS__))
#else
#define ALIGNED_INLINE static inline
#define ALIGNED_ATTRIBUTES(...)
#endif

#if defined(__GNUC__) && defined(__PIC__) && !defined(__PIE__)
#define ALIGNED_IN_LIBRARY
#endif

#ifndef ALIGNED_INLINED_ADDBLOCK
#define ALIGNED_INLINED_ADDBLOCK
#ifdef ALIGNED_IN_LIBRARY
void libaligned_addblock_for(void *memory, size_t size, const void *owner);

ALIGNED_INLINE void malloc_addblock(void *memory, size_t size)
{
    libaligned_addblock_for(memory, size, "");
}
#endif
#endif

#if defined(ALIGNED_MALLOC_H) && !defined(ALIGNED_INLINED_MALLOC)
#define ALIGNED_INLINED_MALLOC
#ifdef ALIGNED_IN_LIBRARY
void *libaligned_malloc(size_t align, size_t size, const void *owner)
    ALIGNED_ATTRIBUTES(__malloc__, __alloc_align__(1), __alloc_size__(2));
void *libaligned_calloc(size_t align, size_t count, size_t size, const void *owner)
    ALIGNED_ATTRIBUTES(__malloc__, __alloc_align__(1), __alloc_size__(2, 3));
void *libaligned_realloc(void *ptr, size_t align, size_t size, const void *owner)
    ALIGNED_ATTRIBUTES(__alloc_align__(2), __alloc_size__(3));

ALIGNED_INLINE void *aligned_malloc(size_t align, size_t size)
{
    return libaligned_malloc(align, size, "");
}

ALIGNED_INLINE void *aligned_calloc(size_t align, size_t count, size_t size)
{
    return libaligned_calloc(align, count, size, "");
}

ALIGNED_INLINE void *aligned_realloc(void *ptr, size_t align, size_t size)
{
    return libaligned_realloc(ptr, align, size, "");
}
#endif

#ifndef ALIGNED_NO_MACROS
/* It is weak, because the macro also works without the library. */
int libaligned_posix_memalign(void **memptr, size_t alignment, size_t size, const void *owner)
    ALIGNED_ATTRIBUTES(__weak__);

ALIGNED_INLINE int aligned_posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (alignment == 1 || alignment == 2 || alignment == 4)
        alignment = sizeof(void *);
    return libaligned_posix_memalign ? libaligned_posix_memalign(memptr, alignment, size, "")
                                     : (posix_memalign)(memptr, alignment, size);
}
#endif
#endif

#undef ALIGNED_IN_LIBRARY
#undef ALIGNED_INLINE
#undef ALIGNED_ATTRIBUTES

#ifdef __cplusplus
}
#endif
