#include "heap/pages/contents.h"

#include "base/bits.h"

#include <string.h>

#define CHUNK (4 * KIB)
enum { SAMPLES = 3 };

__attribute__((no_sanitize("address"))) static bool chunk_is_zero(const char *chunk)
{
    typedef uint64_t __attribute__((vector_size(16), may_alias, aligned(1))) vector;
    enum { GROUP = 32 };
    for (const vector *group = (const vector *)chunk; group < (const vector *)(chunk + CHUNK);
         group += GROUP) {
        vector bits = group[0];
#pragma GCC unroll 32
        for (size_t i = 1; i < GROUP; i++)
            bits |= group[i];
        if ((bits[0] | bits[1]) != 0)
            return false;
    }
    return true;
}

bool contents_look_filled(const char *start, size_t size)
{
    for (size_t sample = SAMPLES; sample > 0; sample--) {
        /* Thirteenths keep the samples off the round offsets that sparse use is likely to touch. */
        size_t offset = round_down(size / 13 * 3 * sample, CHUNK);
        if (chunk_is_zero(start + min_size(offset + -(uintptr_t)start % CHUNK, size - CHUNK)))
            return false;
    }
    return true;
}

/* The size of the next piece, which ends where a page of the destination does. */
static size_t piece_at(const char *to, size_t left)
{
    return min_size(CHUNK - (uintptr_t)to % CHUNK, left);
}

void contents_zero(char *start, size_t size)
{
    if (size < 16 * CHUNK || contents_look_filled(start, size)) {
        memset(start, 0, size);
        return;
    }
    for (size_t piece = 0; size > 0; start += piece, size -= piece) {
        piece = piece_at(start, size);
        if (piece < CHUNK || !chunk_is_zero(start))
            memset(start, 0, piece);
    }
}

void contents_copy(char *to, const char *from, size_t size, bool to_is_zero)
{
    if (size < 16 * CHUNK || contents_look_filled(from, size)) {
        memcpy(to, from, size);
        return;
    }
    for (size_t piece = 0; size > 0; to += piece, from += piece, size -= piece) {
        piece = piece_at(to, size);
        if (piece < CHUNK || !chunk_is_zero(from) || !(to_is_zero || chunk_is_zero(to)))
            memcpy(to, from, piece);
    }
}
