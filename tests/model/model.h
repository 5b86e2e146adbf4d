/* Random calls of every entry point, checked against a shadow record. Threads share one table of
 * slots, so a block is often resized or freed by another thread than the one that made it. */
#pragma once

#include "model/shadow.h"

#include <stdatomic.h>

/* Choices come from a fuzzer's bytes while those last, and then from the seed. */
struct dice {
    uint64_t seed;
    const uint8_t *bytes;
    size_t bytes_left;
};

size_t dice_roll(struct dice *dice, size_t sides);

enum { MODEL_SLOTS_MAX = 4096 };

struct model {
    size_t slot_count;
    size_t large_one_in; /* how rare sizes and alignments beyond the size classes are */
    bool may_fail;       /* otherwise running out of memory is an error */
    /* These make bins fill and drain. */
    size_t favourite_size;
    size_t allocating_percent;

    atomic_bool taken[MODEL_SLOTS_MAX];
    struct shadow slots[MODEL_SLOTS_MAX];
};

/* False if another thread had the chosen slot, so that no call was made. */
bool model_step(struct model *model, struct dice *dice);

/* These need the other threads to be at rest. */
void model_change_habits(struct model *model, struct dice *dice);
void model_check_all(struct model *model);
void model_release_all(struct model *model);
