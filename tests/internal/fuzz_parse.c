/* A libFuzzer target for the settings parser. */
#include "internal/parse_properties.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    char *text = strndup(data, size);
    check_parse_properties(text);
    free(text);
    return 0;
}
