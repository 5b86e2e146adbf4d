/* overrun MISTAKE SIZE: shows that AddressSanitizer can see the edges of the heap's blocks. */
#include "base/standard.h"
#include "hosts/host.h"

static size_t size;

static volatile char *new_block(void)
{
    return require_aligned(memalign(64, size), 64);
}

static void inside(void)
{
    volatile char *block = new_block();
    block[0] = block[size - 1] = 1;
    free((void *)block);
    malloc_trim(0);
}

static void past_the_end(void)
{
    new_block()[size] = 1;
}

static void after_free(void)
{
    volatile char *block = new_block();
    free(opaque_pointer((void *)block));
    block[0] = 1;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"inside", inside},
        {"past-the-end", past_the_end},
        {"after-free", after_free},
        {NULL, NULL},
    };
    REQUIRE(argc == 3);
    size = strtoul(argv[2], NULL, 10);
    return run_scenario(scenarios, argc, argv);
}
