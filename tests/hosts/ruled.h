/* For hosts that run both with and without a rule, and beside other preloads. */
#pragma once

#include "base/compiler.h"
#include "host.h"

#include <dlfcn.h>

/* What a plain call must give. The scripts use only rules that are a single number. */
static inline size_t rule_alignment(void)
{
    const char *rule = getenv("ALIGNED_MIN_ALIGN");
    return rule ? strtoul(rule, NULL, 10) : 1;
}

static inline void *ruled(void *block)
{
    return require_aligned(block, rule_alignment());
}

/* Holds also when a wrapper in front provides malloc. */
static inline void require_library(void)
{
    REQUIRE(strstr(probe_provider("free_sized"), "/libaligned") != NULL);
}

static inline void *require_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        fprintf(stderr, "no %s\n", name);
    REQUIRE(symbol);
    return symbol;
}

static inline void *require_open(const char *path, int flags)
{
    void *library = dlopen(path, flags);
    if (!library)
        fprintf(stderr, "%s\n", dlerror());
    REQUIRE(library);
    return library;
}

/* Small, medium and big blocks through the standard names. */
static inline void use_standard_names(void)
{
    for (size_t size = 1; size < 2 * MIB; size *= 3) {
        void *zeroed = ruled(calloc(1, size));
        REQUIRE(is_all_zero(zeroed, size));
        void *blocks[] = {zeroed, ruled(malloc(size)), NULL};
        REQUIRE(posix_memalign(&blocks[2], 256, size) == 0 && is_aligned(blocks[2], 256));
        for (unsigned i = 0; i < COUNT_OF(blocks); i++) {
            pattern_write(blocks[i], size, i);
            void *grown = ruled(realloc(blocks[i], 2 * size + 100));
            REQUIRE(pattern_holds(grown, size, i));
            free(grown);
        }
    }
}
