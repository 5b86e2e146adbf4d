#include "base/kernel_files.h"

#include "base/bits.h"
#include "base/libc_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define HUGE_PAGE_FILES "/sys/kernel/mm/transparent_hugepage/"

const char *kernel_read_text(const char *path, char *text, size_t capacity)
{
    /* free may get here, and must not become a cancellation point. */
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int saved_errno = errno;
    ssize_t length = 0;
    int file = libc_calls.open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        length = libc_calls.read(file, text, capacity - 1);
        libc_calls.close(file);
    }
    text[length > 0 ? length : 0] = '\0';
    errno = saved_errno;
    pthread_setcancelstate(cancel_state, NULL);
    return text;
}

size_t kernel_read_number(const char *path)
{
    char text[32];
    size_t number = 0;
    /* strtoul needs the locale, which libc has not set up if we start before its constructor. */
    for (const char *digit = kernel_read_text(path, text, sizeof text);
         *digit >= '0' && *digit <= '9'; digit++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *digit - '0', &number))
            return SIZE_MAX;
    }
    return number;
}

size_t kernel_huge_page_size(void)
{
    char text[128];
    size_t size = kernel_read_number(HUGE_PAGE_FILES "hpage_pmd_size");

    /* Newer kernels have a switch for each size, which may defer to the general one. */
    char path[128];
    snprintf(path, sizeof path, HUGE_PAGE_FILES "hugepages-%zukB/enabled", size / KIB);
    if (*kernel_read_text(path, text, sizeof text) == '\0' || strstr(text, "[inherit]"))
        kernel_read_text(HUGE_PAGE_FILES "enabled", text, sizeof text);
    bool enabled = strstr(text, "[always]") || strstr(text, "[madvise]");
    return enabled && is_power_of_two(size) && prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) != 1 ? size
                                                                                          : 0;
}

static size_t read_kilobytes(const char *path, const char *label)
{
    char text[4096];
    const char *line = strstr(kernel_read_text(path, text, sizeof text), label);
    return line ? strtoul(line + strlen(label), NULL, 10) * KIB : 0;
}

/* getrusage would count the peak of the program that this one replaced by exec. */
size_t kernel_peak_resident(void)
{
    return read_kilobytes("/proc/self/status", "\nVmHWM:");
}

size_t kernel_resident_in_huge_pages(void)
{
    return read_kilobytes("/proc/self/smaps_rollup", "\nAnonHugePages:");
}
