#include "runtime/statistics.h"

#include "backend/libc.h"
#include "heap/heap.h"
#include "runtime/startup.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

static bool libc_answers(void)
{
    return libc_allocator()->meters && (!startup_is_active() || backend_is_running ||
                                        (settings.passthrough && backend.maps_big_blocks));
}

struct heap_meters statistics_read(void)
{
    if (libc_answers())
        return libc_allocator()->meters();
    if (!startup_is_active())
        return (struct heap_meters){0};
    struct heap_usage heap = heap_usage();
    struct backend_usage others = backend.measure ? backend.measure() : (struct backend_usage){0};
    /* To the backend, our regions are blocks in use. */
    size_t in_use = heap.live + others.in_use - min_size(others.in_use, heap.from_backend);
    size_t held = heap.held + others.held - min_size(others.held, heap.from_backend);
    held = max_size(held, in_use);
    return (struct heap_meters){.arena = held,
                                .free_chunks = held > in_use,
                                .in_use = in_use,
                                .not_in_use = held - in_use,
                                .trimmable = heap.kept};
}

struct narrow_heap_meters statistics_read_narrow(void)
{
    struct heap_meters wide = statistics_read();
    size_t from[sizeof wide / sizeof(size_t)];
    int to[COUNT_OF(from)];
    memcpy(from, &wide, sizeof from);
    for (size_t i = 0; i < COUNT_OF(from); i++)
        to[i] = (int)from[i];
    struct narrow_heap_meters narrow;
    memcpy(&narrow, to, sizeof narrow);
    return narrow;
}

/* Scripts parse malloc_stats and malloc_info, so both imitate glibc's output for one arena. */

void statistics_print(void)
{
    if (libc_answers()) {
        libc_allocator()->print_meters();
        return;
    }
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct heap_meters meters = statistics_read();
    static const char *const headings[] = {"Arena 0", "Total (incl. mmap)"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        fprintf(stderr, "%s:\nsystem bytes     = %10zu\nin use bytes     = %10zu\n", headings[i],
                meters.arena, meters.in_use);
    fprintf(stderr, "max mmap regions = %10d\nmax mmap bytes   = %10d\n", 0, 0);
    pthread_setcancelstate(cancel_state, NULL);
}

static void print_xml_totals(FILE *file, struct heap_meters meters, bool with_mmap)
{
    fprintf(file,
            "<total type=\"fast\" count=\"0\" size=\"0\"/>\n"
            "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n%s",
            meters.free_chunks, meters.not_in_use,
            with_mmap ? "<total type=\"mmap\" count=\"0\" size=\"0\"/>\n" : "");
    static const char *const elements[] = {"system type=\"current\"", "system type=\"max\"",
                                           "aspace type=\"total\"", "aspace type=\"mprotect\""};
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        fprintf(file, "<%s size=\"%zu\"/>\n", elements[i], meters.arena);
}

int statistics_print_xml(int options, FILE *file)
{
    if (libc_answers())
        return libc_allocator()->print_xml(options, file);
    if (options != 0)
        return EINVAL;
    struct heap_meters meters = statistics_read();
    fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n</sizes>\n", file);
    print_xml_totals(file, meters, false);
    fputs("</heap>\n", file);
    print_xml_totals(file, meters, true);
    fputs("</malloc>\n", file);
    return 0;
}
