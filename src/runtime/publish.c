#include "runtime/publish.h"

#include "backend/backend.h"
#include "base/descriptor.h"
#include "config/config.h"
#include "heap/heap.h"
#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

/* Not static: the ELF note below refers to it by name, and link-time optimisation may rename a
 * static variable. */
extern HIDDEN struct descriptor published_descriptor;
__attribute__((used)) struct descriptor published_descriptor = {
    .version = DESCRIPTOR_VERSION,
    .size = sizeof(struct descriptor),
    .state = STATE_DISPLACED,
    .release = PACKAGE_VERSION,
    .gauges = &heap_gauges,
    .profile = &profile_control,
};

/* The ELF note holds the descriptor's relative address, which C cannot express. A pointer would
 * need a relocation in read-only memory. */
#define NOTE_OF_TYPE(type) NOTE_WITH_DIGITS(type)
#define NOTE_WITH_DIGITS(type)                                                                     \
    ".pushsection .note.libaligned, \"a\", %note\n"                                                \
    ".balign 4\n"                                                                                  \
    ".long 2f - 1f, 4, " #type "\n"                                                                \
    "1: .asciz \"" DESCRIPTOR_NOTE_NAME "\"\n"                                                     \
    "2: .balign 4\n"                                                                               \
    ".long published_descriptor - .\n"                                                             \
    ".popsection\n"
__asm__(NOTE_OF_TYPE(DESCRIPTOR_NOTE_TYPE));

/* A copy, because some programs overwrite their environment to set the title that ps shows. */
static const char *copy_of_rules(void)
{
    static char copy[DESCRIPTOR_TEXT_MAX];
    const char *text = secure_getenv(config_variable(SETTING_MIN_ALIGN));
    return text ? memcpy(copy, text, strnlen(text, sizeof copy - 1)) : NULL;
}

static uint32_t flag_if(bool is_set, enum descriptor_flag flag)
{
    return is_set ? flag : 0;
}

void publish_serving(void)
{
    struct descriptor *own = &published_descriptor;
    own->flags |= flag_if(settings.passthrough, FLAG_PASSTHROUGH) |
                  flag_if(settings.exact, FLAG_EXACT) | flag_if(settings.diagnose, FLAG_DIAGNOSE) |
                  flag_if(settings.report, FLAG_REPORT) | flag_if(profile_is_on(), FLAG_PROFILE) |
                  flag_if(settings.has_keep, FLAG_HAS_KEEP) |
                  flag_if(settings.passthrough || (settings.backend_below != 0 && !settings.exact),
                          FLAG_BACKEND_SERVES);
    own->backend = backend.name;
    own->rules = settings.rules.count > 0 ? copy_of_rules() : NULL;
    own->huge_from = settings.huge_from;
    own->keep = settings.keep;
    PUBLISH(own->state, STATE_SERVING);
}

void publish_dormant(void)
{
    POKE(published_descriptor.state, STATE_DORMANT);
}

void publish_behind_another(void)
{
    published_descriptor.flags |= FLAG_BEHIND_ANOTHER;
}
