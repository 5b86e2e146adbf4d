#include "modes/tracked/unwind.h"

#include "base/compiler.h"
#include "heap/heap.h"
#include "modes/tracked/ask.h"
#include "modes/tracked/readable.h"

#include <string.h>

#ifdef __x86_64__

/* A saved frame pointer that leads further than this is not trusted. */
#define FRAME_MAX (8 * MIB)

struct known_rule {
    uintptr_t address;
    struct unwind_rule rule;
    struct known_rule *next;
};

/* Entries are only ever pushed, so a newer rule for an address hides the older. */
static struct known_rule *_Atomic known_rules[1 << 13];

static bool still_applies(const struct known_rule *known)
{
    return known->rule.kind == FRAME_IS_LAST ||
           memcmp((const char *)known->address - sizeof known->rule.code, &known->rule.code,
                  sizeof known->rule.code) == 0;
}

static NOINLINE const struct unwind_rule *learn(struct known_rule *_Atomic *bucket,
                                                uintptr_t address)
{
    static const struct unwind_rule last = {.kind = FRAME_IS_LAST, .library = LIBRARY_OTHER};
    struct known_rule *known = heap_allocate_record(sizeof *known);
    if (!known)
        return &last;
    struct question question = {.kind = ASK_UNWIND_RULE, .address = address};
    *known = (struct known_rule){address, ask_tracer(&question) ? question.rule : last, *bucket};
    while (!atomic_compare_exchange_weak(bucket, &known->next, known)) {
    }
    return &known->rule;
}

static const struct unwind_rule *rule_for(uintptr_t address)
{
    struct known_rule *_Atomic *bucket =
        &known_rules[(address ^ address >> 13) % COUNT_OF(known_rules)];
    const struct known_rule *known = *bucket;
    while (known && known->address != address)
        known = known->next;
    return known && still_applies(known) ? &known->rule : learn(bucket, address);
}

/* Code that switches stacks without saying so leads the walk off the end. There we read 0. */
ALWAYS_INLINE uintptr_t word_at(struct readable *stack, uintptr_t address)
{
    return readable_holds_word(stack, address) ? *(const uintptr_t *)address : 0;
}

NOINLINE __attribute__((no_sanitize("address"))) void unwind_stack(struct unwound *walk,
                                                                   size_t depth)
{
    /* Asking for the frame address gives this function a frame pointer: start from its caller. */
    uintptr_t own_frame = (uintptr_t)__builtin_frame_address(0);
    struct readable stack = readable_from(own_frame);
    uintptr_t bp = word_at(&stack, own_frame);
    uintptr_t sp = own_frame + 2 * sizeof sp;
    walk->depth = 0;
    walk->library = LIBRARY_OTHER;
    for (uintptr_t address; walk->depth < depth && (address = word_at(&stack, sp - sizeof sp));) {
        const struct unwind_rule *rule = rule_for(address);
        if (walk->depth == 0 && rule->library != LIBRARY_OURS)
            walk->library = rule->library;
        if (rule->library != LIBRARY_OURS)
            walk->returns[walk->depth++] = address;
        if (rule->kind == FRAME_IS_LAST || (rule->kind != FRAME_FROM_SP && bp - sp > FRAME_MAX))
            break;
        uintptr_t frame = (rule->kind == FRAME_FROM_SP ? sp : bp) + (uintptr_t)rule->frame_offset;
        if (rule->kind == FRAME_SAVED_NEAR_BP) {
            frame = word_at(&stack, frame);
            bp = word_at(&stack, bp);
        }
        if (frame - sp - 1 > FRAME_MAX)
            break;
        if (rule->saved_bp_offset != 0)
            bp = word_at(&stack, frame + (uintptr_t)rule->saved_bp_offset);
        sp = frame;
    }
}

#else

void unwind_stack(struct unwound *walk, size_t depth)
{
    (void)depth;
    walk->depth = 0;
    walk->library = LIBRARY_OTHER;
}

#endif
