#include "support/probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

size_t probe_proc_size(const char *path, const char *name)
{
    char text[8192] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, text, sizeof text - 1) <= 0 || !strstr(text, name))
        abort();
    close(file);
    return strtoul(strstr(text, name) + strlen(name), NULL, 10) * KIB;
}

size_t probe_resident(void)
{
    return probe_proc_size("/proc/self/smaps_rollup", "Rss:");
}

size_t probe_peak_resident(void)
{
    return probe_proc_size("/proc/self/status", "VmHWM:");
}

const char *probe_provider(const char *function)
{
    Dl_info info;
    return dladdr(dlsym(RTLD_DEFAULT, function), &info) ? info.dli_fname : "";
}

bool probe_is_injected(void)
{
    return strncmp(basename(probe_provider("malloc")), "libaligned", strlen("libaligned")) == 0;
}

size_t probe_glibc_in_use(void)
{
#ifdef __GLIBC__
    /* Under this name it is still glibc's own. */
    struct mallinfo (*glibc_mallinfo)(void) = dlsym(RTLD_DEFAULT, "__libc_mallinfo");
    struct mallinfo info = glibc_mallinfo();
    return (size_t)(unsigned)info.uordblks + (unsigned)info.hblkhd;
#else
    return 0;
#endif
}

size_t probe_jemalloc_in_use(void)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    uint64_t epoch = 1;
    size_t allocated = 0;
    size_t size = sizeof allocated;
    if (control && (control("epoch", NULL, NULL, &epoch, sizeof epoch) != 0 ||
                    control("stats.allocated", &allocated, &size, NULL, 0) != 0))
        abort();
    return allocated;
}

static unsigned char pattern_at(size_t offset, unsigned seed)
{
    return (unsigned char)((seed + offset) % 251 + 1);
}

void pattern_write(void *block, size_t size, unsigned seed)
{
    for (size_t offset = 0; offset < size; offset++)
        ((unsigned char *)block)[offset] = pattern_at(offset, seed);
}

bool pattern_holds(const void *block, size_t size, unsigned seed)
{
    for (size_t offset = 0; offset < size; offset++) {
        if (((const unsigned char *)block)[offset] != pattern_at(offset, seed))
            return false;
    }
    return true;
}

bool is_all_zero(const void *block, size_t size)
{
    const char *bytes = block;
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

size_t random_below(uint64_t *state, size_t bound)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(scramble(scramble(*state)) % bound);
}

size_t opaque(size_t value)
{
    volatile size_t hidden = value;
    return hidden;
}

void *opaque_pointer(void *pointer)
{
    void *volatile hidden = pointer;
    return hidden;
}

bool probe_can_reclaim_from_sleepers(void)
{
#if defined(__x86_64__) || defined(__i386__)
    enum { INVLPGB = 1 << 3 };
    unsigned words[4] = {0};
    __get_cpuid(0x80000008U, &words[0], &words[1], &words[2], &words[3]);
    return !(words[1] & INVLPGB);
#else
    return false;
#endif
}

bool probe_is_advised(const void *address)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    if (!maps)
        abort();
    char line[4096];
    bool inside = false;
    while (fgets(line, sizeof line, maps) && !(inside && strncmp(line, "VmFlags:", 8) == 0)) {
        char *dash = NULL;
        uintptr_t start = strtoul(line, &dash, 16);
        if (*dash == '-')
            inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoul(dash + 1, NULL, 16);
    }
    fclose(maps);
    return strstr(line, " hg") != NULL;
}

size_t probe_page_faults(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_minflt;
}
