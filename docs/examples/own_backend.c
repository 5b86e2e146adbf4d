/* A backend for libaligned: any shared object that defines malloc and free. This one maps each
 * block from the kernel. libaligned asks it for a few big blocks, and cuts those up.
 *
 *     cc -shared -fPIC own_backend.c -o own_backend.so
 *     aligned-run --backend ./own_backend.so --report -- ls
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* In front of each block, for the length of its mapping. */
enum { HEADER = 16 };

void *malloc(size_t size)
{
    if (size > SIZE_MAX - HEADER) {
        errno = ENOMEM;
        return NULL;
    }
    size_t length = HEADER + size;
    size_t *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    *start = length;
    return (char *)start + HEADER;
}

void free(void *block)
{
    if (!block)
        return;
    size_t *start = (size_t *)((char *)block - HEADER);
    munmap(start, *start);
}
