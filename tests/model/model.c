#include "model/model.h"

#include "base/standard.h"
#include "model/calls.h"

/* Beyond what the heap keeps in its pool. */
#define GIANT (129 * MIB)

size_t dice_roll(struct dice *dice, size_t sides)
{
    if (dice->bytes_left == 0)
        return random_below(&dice->seed, sides);
    size_t value = 0;
    for (size_t range = sides - 1; range > 0 && dice->bytes_left > 0; range >>= 8) {
        value = value << 8 | *dice->bytes++;
        dice->bytes_left--;
    }
    return value % sides;
}

static bool one_in(struct dice *dice, size_t times)
{
    return dice_roll(dice, times) == times - 1;
}

static size_t pick_size(const struct model *model, struct dice *dice)
{
    size_t bound = (size_t)16 << dice_roll(dice, 8);
    if (one_in(dice, model->large_one_in))
        bound = one_in(dice, 16) ? 0 : 512 * KIB << dice_roll(dice, 4);
    else if (one_in(dice, 2))
        return model->favourite_size;
    else if (one_in(dice, 16))
        bound = 4 * KIB << dice_roll(dice, 7);
    if (bound == 0)
        return GIANT + dice_roll(dice, MIB);
    /* Often on the edge between two size classes. */
    size_t size = dice_roll(dice, bound);
    return one_in(dice, 4) ? round_down(size, bound / 16) + dice_roll(dice, 2) : size;
}

static size_t pick_alignment(const struct model *model, struct dice *dice)
{
    if (one_in(dice, model->large_one_in))
        return 8 * KIB << dice_roll(dice, 10);
    return (size_t)1 << dice_roll(dice, one_in(dice, 8) ? 13 : 8);
}

/* Allocates into an empty slot, or resizes the block of a full one. */
static void allocate(const struct model *model, struct shadow *slot, struct dice *dice)
{
    static const enum entry resizers[] = {ENTRY_REALLOC, ENTRY_REALLOCARRAY, ENTRY_ALIGNED_REALLOC};
    struct shadow wanted = {.size = pick_size(model, dice)};
    wanted.stamp = (unsigned)dice_roll(dice, 256) * 16 + (unsigned)(slot - model->slots);
    wanted.entry =
        slot->block ? resizers[dice_roll(dice, 3)] : (enum entry)dice_roll(dice, ENTRY_COUNT);
    if (entry_takes_alignment(wanted.entry))
        wanted.align = pick_alignment(model, dice);
    if (slot->block && slot->size < 8 * MIB && one_in(dice, 2))
        wanted.size = slot->size / 2 + dice_roll(dice, 2 * slot->size + 1);

    wanted.block = call_to_allocate(&wanted, slot->block);
    if (!wanted.block) {
        REQUIRE(model->may_fail);
        return;
    }
    if (slot->block)
        REQUIRE(shadow_contents_hold(slot, wanted.block, min_size(slot->size, wanted.size)));
    if (entry_zeroes(wanted.entry))
        REQUIRE(shadow_is_zeroed(&wanted));
    shadow_adopt(&wanted);
    *slot = wanted;
}

static void check(const struct shadow *slot)
{
    REQUIRE(!slot->block || shadow_contents_hold(slot, slot->block, slot->usable));
}

static void release(struct shadow *slot, size_t form)
{
    check(slot);
    call_to_release(slot, form);
    *slot = (struct shadow){0};
}

static void act(const struct model *model, struct shadow *slot, struct dice *dice)
{
    bool is_new = slot->entry == ENTRY_NEW || slot->entry == ENTRY_ALIGNED_NEW;
    if (one_in(dice, model->large_one_in)) {
        if (one_in(dice, 16))
            malloc_trim(0);
        else
            call_in_error(is_new ? NULL : slot->block, dice_roll(dice, 4096));
    } else if (!slot->block || (!is_new && one_in(dice, 4))) {
        allocate(model, slot, dice);
    } else {
        release(slot, dice_roll(dice, 4));
    }
}

bool model_step(struct model *model, struct dice *dice)
{
    bool wants_empty = dice_roll(dice, 100) < model->allocating_percent;
    for (size_t tries_left = 3;; tries_left--) {
        size_t index = dice_roll(dice, model->slot_count);
        if (atomic_exchange_explicit(&model->taken[index], true, memory_order_acquire))
            return false;
        bool suits = tries_left == 1 || wants_empty == !model->slots[index].block;
        if (suits)
            act(model, &model->slots[index], dice);
        atomic_store_explicit(&model->taken[index], false, memory_order_release);
        if (suits)
            return true;
    }
}

void model_change_habits(struct model *model, struct dice *dice)
{
    model->favourite_size = dice_roll(dice, (size_t)16 << dice_roll(dice, 13));
    model->allocating_percent = 50 * dice_roll(dice, 3);
}

void model_check_all(struct model *model)
{
    for (size_t i = 0; i < model->slot_count; i++)
        check(&model->slots[i]);
    REQUIRE(shadows_are_disjoint(model->slots, model->slot_count));
}

void model_release_all(struct model *model)
{
    model_check_all(model);
    for (size_t i = 0; i < model->slot_count; i++) {
        if (model->slots[i].block)
            release(&model->slots[i], i);
    }
}
