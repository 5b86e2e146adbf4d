/* A mode is one way of serving the calls that miss the fast paths. Start-up chooses one, and the
 * slow path calls it without knowing which it is.
 *
 * `normal` and `passthrough` do the work. The others each add something and call another: `tracked`
 * calls `exact`, which calls `normal`; `perturbed`, `shifted` and `counted` call whichever they are
 * given. */
#pragma once

#include "base/compiler.h"
#include "base/entry.h"
#include "config/rules.h"

#include <stdbool.h>
#include <stddef.h>

struct request {
    size_t size;
    size_t asked_align; /* by the caller; 0 for a plain call such as malloc */
    size_t align;       /* what the block must have, rules included */
    size_t offset;      /* of the byte that must have it; 0 unless a rule with an offset won */
    rule_set libraries; /* the rules that name the caller */
    unsigned flags;     /* enum block_flags */
    bool for_backend;   /* the backend's plain malloc can serve it */
    enum entry entry;
};

/* What the caller of a sized or aligned free or delete says about its block. */
struct sized_free {
    bool is_delete;
    bool has_size;
    size_t size;
    size_t align; /* 0 for a form without one */
};

/* Any of these may change errno. None is given a NULL block. */
struct mode {
    /* NULL if memory ran out, even after all that was kept for reuse was given back. */
    void *(*allocate)(const struct request *request);
    /* On failure the old block is intact. */
    void *(*reallocate)(void *block, const struct request *request);
    void (*release)(void *block);
    size_t (*usable_size)(void *block);
    bool (*trim)(size_t pad);
};

extern HIDDEN const struct mode normal_mode;
extern HIDDEN const struct mode passthrough_mode;
extern HIDDEN const struct mode exact_mode;
extern HIDDEN const struct mode tracked_mode;

/* The mode that fills blocks with `perturb_byte` when they are freed, and with its complement when
 * they are new. A process has only one. */
const struct mode *perturbed_mode_around(const struct mode *mode);
extern HIDDEN unsigned char perturb_byte;

/* The mode that counts every call and passes it on. A process has only one. */
const struct mode *counted_mode_around(const struct mode *inner);

/* Call it with the value of DIAGNOSE_VARIABLE before the tracked mode is used. False if memory ran
 * out. */
bool tracked_start(const char *purpose);

/* The alignment as the program passed it to the call under way, if that had to be rounded up. */
extern HIDDEN THREAD_LOCAL size_t tracked_odd_alignment;

/* Reports a size or alignment that is not the block's, and aborts. Only for the tracked mode. */
void tracked_check_sized_free(void *block, struct sized_free sized);
