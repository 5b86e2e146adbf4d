/* Arithmetic on sizes and addresses. Every alignment is a power of two. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* What compilers assume of malloc, whatever the size. */
#define MALLOC_ALIGN ((size_t)16)

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* By how much the value is above the bound, or 0. */
static inline size_t excess_over(size_t value, size_t bound)
{
    return value > bound ? value - bound : 0;
}

static inline bool is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* The value must not be zero. */
static inline unsigned floor_log2(size_t value)
{
    return 63U - (unsigned)__builtin_clzll(value);
}

static inline size_t round_down(size_t value, size_t align)
{
    return value & ~(align - 1);
}

static inline size_t round_up(size_t value, size_t align)
{
    return round_down(value + align - 1, align);
}

/* Compare this with a size before you align a pointer: near the top of a 32-bit address space, the
 * aligned pointer may wrap around to 0. */
static inline size_t gap_to_alignment(const void *pointer, size_t align)
{
    return -(uintptr_t)pointer & (align - 1);
}

static inline char *align_pointer(void *pointer, size_t align)
{
    return (char *)pointer + gap_to_alignment(pointer, align);
}

static inline bool is_aligned(const void *pointer, size_t align)
{
    return ((uintptr_t)pointer & (align - 1)) == 0;
}

/* Spreads every bit of the input over the high bits of the result, and folds those back down. */
static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ (value >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 29);
}
