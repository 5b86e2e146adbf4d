/* With LIBRARY, one that can add a block and allocate. Otherwise a program that opens two copies.
 */
#include "../host.h"

#ifdef LIBRARY

#include "aligned_malloc.h"

void add(void);
void *allocate(void);
bool is_from_own_block(void *block);

__attribute__((visibility("hidden"))) char pool[64 * KIB];

/* These two end in tail calls, so the return address is the program's. With ADDS_ELSEWHERE, another
 * file has the first, and does without the header. */
#ifndef ADDS_ELSEWHERE
void add(void)
{
    malloc_addblock(pool, sizeof pool);
}
#endif

void *allocate(void)
{
    return aligned_malloc(64, 1000);
}

void *call_back(void *(*function)(void));
void *call_back(void *(*function)(void))
{
    return require_aligned(function(), 64);
}

/* Otherwise the block must be one that free takes. */
bool is_from_own_block(void *block)
{
    require_aligned(block, 64);
    bool is_own = (uintptr_t)block - (uintptr_t)pool < sizeof pool;
    if (!is_own)
        free(require_aligned(aligned_realloc(block, 64, MIB), 64));
    return is_own;
}

#else

#include <dlfcn.h>

static void *function(void *library, const char *name)
{
    void *found = library ? dlsym(library, name) : NULL;
    REQUIRE(found);
    return found;
}

static bool uses_own_block(void *library, bool adds_it)
{
    void (*add)(void) = function(library, "add");
    void *(*allocate)(void) = function(library, "allocate");
    bool (*is_from_own_block)(void *) = function(library, "is_from_own_block");
    if (adds_it)
        add();
    return is_from_own_block(allocate());
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    void *one = dlopen(argv[1], RTLD_NOW);
    void *two = dlopen(argv[2], RTLD_NOW);
    REQUIRE(uses_own_block(one, true) && !uses_own_block(two, false));
    REQUIRE(uses_own_block(two, true) && uses_own_block(one, false));
#ifdef __GLIBC__
    dlclose(two);
    two = dlopen(argv[2], RTLD_NOW);
    REQUIRE(!uses_own_block(two, false) && uses_own_block(two, true));
#endif
    return EXIT_SUCCESS;
}

#endif
