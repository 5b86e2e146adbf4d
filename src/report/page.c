#include "report/page.h"

#include "base/bits.h"

#include <stdarg.h>
#include <stdio.h>

void page_print(struct page *page, const char *format, ...)
{
    size_t room = sizeof page->bytes - page->length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(page->bytes + page->length, room, format, arguments);
    va_end(arguments);
    page->length += min_size((size_t)length, room - 1);
}
