/* copies SCENARIO: links the library, while something else may serve the process. */
#define ALIGNED_NO_MACROS
#include "aligned_malloc.h"
#include "released_query.h"
#include "ruled.h"

#include <errno.h>

/* Returns what aligned_get_stats does. */
static int use_api(void)
{
    for (size_t size = 1; size < MIB; size *= 5) {
        free(require_aligned(aligned_malloc(256, size), 256));
        void *block = require_aligned(aligned_calloc(512, 1, size), 512);
        REQUIRE(is_all_zero(block, size));
        pattern_write(block, size, 1);
        block = require_aligned(aligned_realloc(block, 1024, 3 * size), 1024);
        REQUIRE(pattern_holds(block, size, 1));
        aligned_free(block);
    }
    struct aligned_stats stats;
    return aligned_get_stats(&stats, sizeof stats);
}

static void displaced(void)
{
    REQUIRE(!probe_is_injected());
    REQUIRE(use_api() == ENOTSUP);
}

static void served(void)
{
    REQUIRE(probe_is_injected());
    REQUIRE(use_api() == 0);
}

static void served_by_old_copy(void)
{
    const size_t *calls = require_symbol(RTLD_DEFAULT, "old_copy_calls");
    served();
    for (size_t i = 0; i < 4; i++)
        REQUIRE(calls[i] > 0);
}

static void released_query(void)
{
    REQUIRE(probe_is_injected());
    const struct released_services *volatile services = NULL;
    free_aligned_sized(NULL, RELEASED_QUERY, (size_t)&services);
    REQUIRE(services && services->size >= sizeof *services);
    void *block = require_aligned(services->allocate_zeroed(512, 100), 512);
    REQUIRE(is_all_zero(block, 100));
    pattern_write(block, 100, 1);
    block = require_aligned(services->reallocate(block, 4096, 9000), 4096);
    REQUIRE(pattern_holds(block, 100, 1));
    free(block);
    struct aligned_stats stats = {0};
    services->get_stats(&stats, sizeof stats);
    REQUIRE(stats.size == sizeof stats);
    services->announce_aligned_malloc();
    free(require_aligned(aligned_alloc(128, 128), 128));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"displaced", displaced},
        {"served", served},
        {"served-by-old-copy", served_by_old_copy},
        {"released-query", released_query},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
