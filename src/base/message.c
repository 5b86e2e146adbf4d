#include "base/message.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void message_warn(const char *format, ...)
{
    int saved_errno = errno;
    char line[512] = "libaligned: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);

    length = strlen(text_make_printable(line, ""));
    line[length++] = '\n';
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR) {
    }
    errno = saved_errno;
}

void message_abort(const char *problem, const void *pointer)
{
    message_warn("%s: %p", problem, pointer);
    abort();
}
