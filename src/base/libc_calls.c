#include "base/libc_calls.h"

#define BY_NAME(name) name,
struct libc_calls libc_calls = {FOR_EACH_LIBC_CALL(BY_NAME)};
