#include "base/fence.h"

#include "base/compiler.h"
#include "base/os.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

/* Whether the kernel interrupts the other processors to flush their TLBs. An interrupt is a fence.
 * Arm, and AMD processors with INVLPGB, can flush without one. */
static bool flushes_by_interrupt(void)
{
#if defined(__x86_64__) || defined(__i386__)
    enum { EXTENDED_FEATURES = 8, INVLPGB = 1 << 3 };
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    __get_cpuid(0x80000000U + EXTENDED_FEATURES, &eax, &ebx, &ecx, &edx);
    return !(ebx & INVLPGB);
#else
    return false;
#endif
}

bool fence_is_possible(void)
{
    /* In a virtual machine cpuid takes microseconds, so it is asked once. */
    static atomic_int known;
    if (LOAD_RELAXED(known) == 0)
        STORE_RELAXED(known, flushes_by_interrupt() ? 1 : -1);
    return LOAD_RELAXED(known) > 0;
}

/* Taking write access from a dirty page makes the kernel flush the TLB of every thread. */
bool fence_all_threads(char **page)
{
    size_t size = os_page_size();
    if (!*page)
        *page = os_map(size);
    if (!*page || !os_protect(*page, size, true))
        return false;
    *(volatile char *)*page = 1;
    return os_protect(*page, size, false);
}
