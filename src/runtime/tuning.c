#include "runtime/tuning.h"

#include "backend/libc.h"
#include "config/parse.h"
#include "dispatch/routing.h"
#include "heap/heap.h"

#include <stdlib.h>
#include <string.h>

/* glibc's numbers for mallopt. */
enum parameter {
    TRIM_THRESHOLD = -1,
    TOP_PAD = -2,
    MMAP_THRESHOLD = -3,
    MMAP_MAX = -4,
    PERTURB = -6,
    ARENA_MAX = -8,
};

/* What glibc keeps at the top of its heap once its thresholds no longer adapt. */
#define GLIBC_TRIM_THRESHOLD (128 * KIB)
#define GLIBC_MMAP_THRESHOLD (128 * KIB)

static struct {
    size_t trim_threshold;
    size_t top_pad;
    size_t mmap_threshold;
    bool stops_adapting;
} asked;

/* The trim threshold and the pad say how much to keep. A program sets a low mmap threshold to get
 * freed memory back at once, and a high one to avoid page faults. */
static void apply_keep(void)
{
    if (settings.has_keep)
        heap_set_keep(settings.keep, settings.keep);
    else if (asked.stops_adapting)
        heap_set_keep(max_size(asked.trim_threshold, asked.top_pad),
                      max_size(max_size(asked.trim_threshold, asked.top_pad),
                               max_size(asked.mmap_threshold, 16 * GLIBC_TRIM_THRESHOLD)));
    else
        heap_set_keep(asked.top_pad, SIZE_MAX);
}

/* False if the parameter means nothing here. */
static bool apply(enum parameter parameter, size_t value)
{
    switch (parameter) {
    case TRIM_THRESHOLD:
        asked.trim_threshold = value;
        asked.stops_adapting = true;
        break;
    case MMAP_THRESHOLD:
        asked.mmap_threshold = value;
        asked.stops_adapting = true;
        heap_set_mmap_threshold(value);
        break;
    case TOP_PAD:
        asked.top_pad = value;
        break;
    case MMAP_MAX:
        /* Every block of ours is already cut from memory that can be kept. */
        return true;
    case PERTURB:
        POKE(perturb_byte, (unsigned char)value);
        routing_add_facts(0);
        return true;
    case ARENA_MAX:
        if (value > 0)
            heap_set_shard_count(value);
        return true;
    default:
        return false;
    }
    /* In glibc, setting either threshold or the pad also turns off the dynamic mmap threshold. */
    if (asked.mmap_threshold == 0)
        heap_set_mmap_threshold(GLIBC_MMAP_THRESHOLD);
    apply_keep();
    return true;
}

/* Like glibc, takes a leading zero for octal, and ignores a value that is no number. */
static void apply_text(enum parameter parameter, const char *text)
{
    char number[32] = "";
    size_t length = strcspn(text, ":");
    memcpy(number, text, length < sizeof number ? length : 0);
    size_t value = SIZE_MAX;
    if (*number == '0' && number[strspn(number, "01234567")] == '\0')
        apply(parameter, strtoul(number, NULL, 8));
    else if (strcmp(number, "-1") == 0 || !parse_size(number, &value))
        apply(parameter, value);
}

void tuning_start(void)
{
    static const struct {
        enum parameter parameter;
        const char *variable;
        const char *tunable;
    } names[] = {
        {TRIM_THRESHOLD, "MALLOC_TRIM_THRESHOLD_", "glibc.malloc.trim_threshold="},
        {TOP_PAD, "MALLOC_TOP_PAD_", "glibc.malloc.top_pad="},
        {MMAP_THRESHOLD, "MALLOC_MMAP_THRESHOLD_", "glibc.malloc.mmap_threshold="},
        {PERTURB, "MALLOC_PERTURB_", "glibc.malloc.perturb="},
        {ARENA_MAX, "MALLOC_ARENA_MAX", "glibc.malloc.arena_max="},
    };
    apply_keep();
    const char *tunables = secure_getenv("GLIBC_TUNABLES");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = secure_getenv(names[i].variable);
        /* The last mention wins. */
        for (const char *at = tunables; at && (at = strstr(at, names[i].tunable)); at++) {
            if (at == tunables || at[-1] == ':')
                text = at + strlen(names[i].tunable);
        }
        if (text)
            apply_text(names[i].parameter, text);
    }
}

int tuning_set(int parameter, int value)
{
    bool is_ours = apply(parameter, (size_t)(ptrdiff_t)value);
    /* libc's own settings must stay as they are while it supplies only our regions. */
    if ((is_ours && backend.maps_big_blocks && !settings.passthrough) || !libc_allocator()->tune)
        return 1;
    return libc_allocator()->tune(parameter, value);
}
