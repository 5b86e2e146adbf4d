#include "tools/common/proc.h"

#include "base/text.h"
#include "tools/common/draft.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int proc_open(pid_t id, const char *file, int flags)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", id, file);
    return open(path, flags | O_CLOEXEC | O_NOCTTY);
}

char *proc_read(pid_t id, const char *file, size_t *size)
{
    struct draft draft;
    draft_begin(&draft);
    int descriptor = proc_open(id, file, O_RDONLY);
    char bytes[4096];
    for (ssize_t length = 0; (length = read(descriptor, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, 1, (size_t)length, draft.out);
    close(descriptor);
    char *text = draft_end(&draft);
    if (size)
        *size = draft.length;
    return text;
}

long long proc_field(pid_t id, const char *file, const char *label, int base)
{
    char *text = proc_read(id, file, NULL);
    char *rest = text;
    while (rest && !starts_with(rest, label))
        strsep(&rest, "\n");
    long long number = rest ? (long long)strtoull(rest + strlen(label), NULL, base) : -1;
    free(text);
    return number;
}
