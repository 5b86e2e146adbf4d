/* How much freed memory stays resident, with no rule and whatever ALIGNED_KEEP says.
 *
 *     keep burst SIZE    prints the MiB that stay after one burst of such blocks
 *     keep loop SIZE     prints the fewest page faults in a later round of a loop over them
 */
#include "host.h"

#include <sys/prctl.h>

#define TOTAL (200 * MIB)

static void *blocks[TOTAL / 64];

static void use_and_free(size_t size)
{
    size_t count = TOTAL / size;
    for (size_t i = 0; i < count; i++)
        blocks[i] = memset(require_aligned(malloc(size), MALLOC_ALIGN), 1, size);
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}

int main(int argc, char **argv)
{
    REQUIRE(probe_is_injected() && argc == 3);
    size_t size = strtoul(argv[2], NULL, 10);
    REQUIRE(size >= 64 && size <= TOTAL);
    memset(blocks, 0, sizeof blocks);
    size_t before = probe_resident();
    if (strcmp(argv[1], "burst") == 0) {
        use_and_free(size);
        printf("%zu\n", (max_size(probe_resident(), before) - before) / MIB);
        return 0;
    }
    /* Huge pages would hide the faults. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    use_and_free(size);
    use_and_free(size);
    /* On a busy machine, a round can take long enough for the kept memory to decay. */
    size_t fewest = SIZE_MAX;
    for (int round = 0; round < 5; round++) {
        size_t faults = probe_page_faults();
        use_and_free(size);
        fewest = min_size(fewest, probe_page_faults() - faults);
    }
    printf("%zu\n", fewest);
    return 0;
}
