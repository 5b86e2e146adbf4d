#include "draft.h"

#include <stdarg.h>
#include <stdlib.h>

void *or_give_up(void *allocated)
{
    if (!allocated) {
        fputs("aligned-run: the tracer is out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return allocated;
}

char *text_of(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_give_up(length < 0 ? NULL : text);
}

void draft_begin(struct draft *draft)
{
    draft->out = or_give_up(open_memstream(&draft->text, &draft->length));
}

char *draft_end(struct draft *draft)
{
    fclose(draft->out);
    return or_give_up(draft->text);
}
