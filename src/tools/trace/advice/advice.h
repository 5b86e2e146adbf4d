/* The two cures that a run ends with. */
#pragma once

#include "tools/trace/advice/cure.h"

struct advice {
    bool is_by_library;   /* false if that would take too many rules, or could miss a bug */
    bool is_from_samples; /* some instruction faulted so often that not every fault was seen */
    struct cure narrow;
    struct cure blanket;
    bool has_narrow;
    bool has_blanket; /* it cures as much as the narrow one */
};

struct advice advice_for_findings(void);

/* Why the advice leaves the finding uncured, to be freed; or NULL. */
char *advice_obstacle(const struct advice *advice, const struct finding *finding);
