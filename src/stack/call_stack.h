/* A recorded call stack, as it lies in the program's memory. The tools read these from outside, and
 * the format of profile/format.h includes them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CALL_STACK_MAGIC 0x6b637473U
#define CALL_STACK_DEPTH 48

/* Never freed. */
struct call_stack {
    uint32_t magic;
    uint16_t depth;
    uint16_t library; /* keeps apart equal addresses in libraries that took turns there */
    struct call_stack *next;
    union {
        /* Under --diagnose. */
        struct {
            size_t blocks_so_far;
            size_t odd_alignment; /* the last one passed from here that was rounded up, or 0 */
        };
        uint32_t first_site; /* in a profile */
    };
    uintptr_t returns[]; /* innermost first */
};
