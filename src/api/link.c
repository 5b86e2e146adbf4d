#include "api/link.h"

#include "base/objects.h"
#include "base/standard.h"
#include "runtime/startup.h"

/* Only a copy of libaligned is asked: in another allocator the query could do anything. */
static bool answers(const struct object *object, void *services)
{
    void (*query)(void *, size_t, size_t) =
        object_is_libaligned(object) ? object_function(object, "free_aligned_sized") : NULL;
    if (query)
        query(NULL, SERVICES_QUERY, (size_t)services);
    return *(const struct services **)services != NULL;
}

const struct services *link_to_serving_copy(void)
{
    static const struct services *_Atomic serving;
    static atomic_bool is_known;
    if (LIKELY(is_known))
        return serving;
    /* A copy behind a wrapper starts only when a call reaches it. */
    if (!startup_is_active())
        free(malloc(1));
    const struct services *services = services_offered();
    if (!services)
        objects_find(answers, &services);
    serving = services;
    is_known = true;
    return services;
}
