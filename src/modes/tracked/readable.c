#include "modes/tracked/readable.h"

#include "base/libc_calls.h"

#include <errno.h>
#include <sys/syscall.h>

#define STEP (4 * KIB)
/* A frame further than this below the known part of the thread's stack is taken to be on another.
 */
#define REACH (4 * MIB)

/* The thread's own stack stays mapped, so what is learned of it holds for good. A coroutine's may
 * be unmapped, and is probed each time. */
static THREAD_LOCAL struct readable own_stack;
static THREAD_LOCAL bool has_met_guard;

/* The kernel reads the mask before it looks at the first argument, which is never valid. */
static bool can_read(uintptr_t address)
{
    return libc_calls.syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 &&
           errno == EINVAL;
}

/* A thread's descriptor lies at the top of its stack, but for the main thread's. */
static uintptr_t top_of_own_stack(uintptr_t frame)
{
#ifdef __GLIBC__
    extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier,cert-dcl*)
    if ((uintptr_t)__libc_stack_end - frame < REACH ||
        libc_calls.syscall(SYS_gettid) == libc_calls.syscall(SYS_getpid))
        return (uintptr_t)__libc_stack_end;
#endif
    (void)frame;
    return (uintptr_t)pthread_self();
}

struct readable readable_from(uintptr_t frame)
{
    if (UNLIKELY(own_stack.end == 0)) {
        uintptr_t top = top_of_own_stack(frame);
        own_stack = (struct readable){round_down(top, STEP), round_down(top, STEP) + STEP};
    }
    while (frame < own_stack.start && own_stack.start - frame < REACH && !has_met_guard) {
        has_met_guard = !can_read(own_stack.start - STEP);
        own_stack.start -= has_met_guard ? 0 : STEP;
    }
    if (LIKELY(frame >= own_stack.start && frame < own_stack.end))
        return own_stack;
    return (struct readable){frame, round_down(frame, STEP) + STEP};
}

bool readable_probe(struct readable *range, uintptr_t address)
{
    if (address < STEP || address % sizeof address != 0 || !can_read(address))
        return false;
    *range = (struct readable){round_down(address, STEP), round_down(address, STEP) + STEP};
    return true;
}
