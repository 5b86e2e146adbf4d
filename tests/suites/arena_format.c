/* Version 1 of a shared arena's format. Processes on different releases may share an arena, so
 * these numbers must never change. They do not come from the library's headers. */
#include "support/arenas.h"

#include <pthread.h>

/* Places in bytes. Those that the arena stores are counted from BASE. */
enum {
    SIZE = 4096,
    MAGIC = 0,
    FORMAT_VERSION = 8,
    ABI = 12,
    KIND = 16,
    NEWEST_PIECE = 24,
    CAPACITY = 32,
    LIVE_BLOCKS = 40,
    LIVE_BYTES = 48,
    PEAK_BYTES = 56,
    RECOVERIES = 64,
    BASE = 72,
    SECRET = BASE,
    HEADS = 80,
    LIST_COUNT = 88,
    USED_LISTS = 96,
    QUICK_LISTS = 144,
    MUTEX = QUICK_LISTS + sizeof(void *),
    PIECE = (MUTEX + sizeof(pthread_mutex_t) + 7) / 8 * 8,
    OLDER = PIECE,
    MEMORY = PIECE + 8,
    MEMORY_SIZE = PIECE + 16,
    POOL_START = PIECE + 24,
    POOL_SIZE = PIECE + 32,
    LISTS = PIECE + 48,
    POOL = (LISTS + 49 * 8 + 15) / 16 * 16,
};

enum { IS_FREE = 1, PREVIOUS_IS_FREE = 2 };

static char *memory;

static uint64_t word(size_t place)
{
    uint64_t value = 0;
    memcpy(&value, memory + place, sizeof value);
    return value;
}

static uint32_t half_word(size_t place)
{
    uint32_t value = 0;
    memcpy(&value, memory + place, sizeof value);
    return value;
}

static aligned_arena *create(void)
{
    memory = guarded_memory(SIZE);
    return aligned_arena_create(memory, SIZE, ALIGNED_ARENA_SHARED);
}

START_TEST(the_records_lie_where_version_1_has_them)
{
#ifdef __GLIBC__
    const uint32_t libc = 'g';
#else
    const uint32_t libc = 'm';
#endif
    EXPECT((char *)create() == memory);
    EXPECT(memcmp(memory + MAGIC, "aliarena", 8) == 0 && half_word(FORMAT_VERSION) == 1);
    EXPECT(half_word(ABI) == (libc << 16 | sizeof(void *) << 8 | sizeof(pthread_mutex_t)));
    EXPECT(half_word(KIND) == 2 && word(CAPACITY) == SIZE && word(RECOVERIES) == 0);
    EXPECT(word(NEWEST_PIECE) == PIECE - BASE && word(OLDER) == 0);
    EXPECT(word(MEMORY) == (uintptr_t)0 - BASE && word(MEMORY_SIZE) == SIZE);
    EXPECT(word(POOL_START) == POOL - BASE && word(POOL_SIZE) == SIZE - POOL);
    EXPECT(word(HEADS) == LISTS - BASE && word(LIST_COUNT) == 49);
    EXPECT(pthread_mutex_lock((pthread_mutex_t *)(memory + MUTEX)) == 0);
    EXPECT(half_word(MUTEX) != 0 || half_word(MUTEX + 4) != 0);
}
END_TEST

START_TEST(blocks_and_lists_are_those_of_version_1)
{
    enum { BLOCK = 320, LIST = 18, REST = SIZE - POOL - 4 * BLOCK - 16, REST_LIST = 40 };
    aligned_arena *arena = create();
    char *blocks[4];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = aligned_arena_malloc(arena, 16, 300);
        EXPECT(blocks[i] == memory + POOL + i * BLOCK + 16);
    }
    aligned_arena_free(arena, blocks[0]);
    aligned_arena_free(arena, blocks[2]);
    EXPECT(word(LIVE_BLOCKS) == 2 && word(LIVE_BYTES) == 2 * 304 && word(PEAK_BYTES) == 4 * 304);

    const size_t first = POOL;
    const size_t live = POOL + BLOCK;
    const size_t third = POOL + 2 * BLOCK;
    EXPECT(word(live) == (BLOCK | PREVIOUS_IS_FREE) && word(live - 8) == BLOCK);
    EXPECT(word(live + 8) == (word(SECRET) ^ (live - BASE) ^ (uint64_t)BLOCK << 20));
    EXPECT(word(USED_LISTS) == (UINT64_C(1) << LIST | UINT64_C(1) << REST_LIST));
    EXPECT(word(LISTS + 8 * LIST) == third - BASE && word(third) == (BLOCK | IS_FREE));
    EXPECT(word(third + 8) == first - BASE && word(third + 16) == 0);
    EXPECT(word(first + 8) == 0 && word(first + 16) == third - BASE);
    EXPECT(word(POOL + 4 * BLOCK) == (REST | IS_FREE));
    EXPECT(word(SIZE - 16) == PREVIOUS_IS_FREE && word(SIZE - 8) == 0);
}
END_TEST

static void expect_refusal(size_t place, int error)
{
    for (size_t byte = 0; byte < 4; byte += 2) {
        memory[place + byte] ^= 0x20;
        EXPECT_FAILS(aligned_arena_attach(memory, SIZE), error);
        memory[place + byte] ^= 0x20;
    }
    EXPECT(aligned_arena_attach(memory, SIZE));
}

START_TEST(attach_refuses_another_version_or_platform)
{
    create();
    expect_refusal(FORMAT_VERSION, ENOTSUP);
    expect_refusal(ABI, ENOTSUP);
}
END_TEST

START_TEST(attach_refuses_damaged_records)
{
    static const size_t places[] = {MAGIC,       KIND,        NEWEST_PIECE, HEADS,
                                    LIST_COUNT,  QUICK_LISTS, OLDER,        MEMORY,
                                    MEMORY_SIZE, POOL_START,  POOL_SIZE};
    create();
    for (size_t i = 0; i < COUNT_OF(places); i++)
        expect_refusal(places[i], EINVAL);
}
END_TEST

SUITE(format, the_records_lie_where_version_1_has_them, blocks_and_lists_are_those_of_version_1,
      attach_refuses_another_version_or_platform, attach_refuses_damaged_records)
