#include "tools/trace/advice/advice.h"

#include "tools/common/draft.h"

struct advice advice_for_findings(void)
{
    struct advice advice = {
        .is_by_library = true, .narrow = cure_findings(true), .blanket = cure_findings(false)};
    for (const struct finding *finding = findings; finding; finding = finding->next)
        advice.is_from_samples |= finding->count_is_too_low;
    /* Between two samples, the instruction may have touched the blocks of any library. */
    bool could_miss = advice.is_from_samples && advice.blanket.cured == advice.narrow.cured;
    if ((could_miss || advice.narrow.has_too_many_rules) && !advice.blanket.has_too_many_rules) {
        advice.narrow = advice.blanket;
        advice.is_by_library = false;
    }
    advice.has_narrow = advice.narrow.cured > 0;
    advice.has_blanket = advice.has_narrow && advice.blanket.cured == advice.narrow.cured;
    return advice;
}

char *advice_obstacle(const struct advice *advice, const struct finding *finding)
{
    if (finding->cure.align == 0)
        return format_text("%s", finding->obstacle ? finding->obstacle
                                                   : "the alignment that it needs is not known");
    const struct finding *rival = cure_rival_of(finding, advice->is_by_library);
    if (!rival)
        return NULL;
    size_t number = 1;
    for (const struct finding *earlier = findings; earlier != rival; earlier = earlier->next)
        number++;
    return format_text(
        "it needs offset %zu aligned, but finding %zu needs offset %zu in blocks that no "
        "rule can tell from these",
        finding->cure.offset, number, rival->cure.offset);
}
