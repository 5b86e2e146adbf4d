#include "config/report_path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool append(char path[PATH_MAX], const char *text, size_t length)
{
    size_t used = strlen(path);
    if (used + length >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path + used, text, length);
    path[used + length] = '\0';
    return true;
}

bool report_path_anchor(char anchored[PATH_MAX], const char *pattern)
{
    char directory[PATH_MAX] = "";
    anchored[0] = '\0';
    if (pattern[0] != '/' && !(getcwd(directory, sizeof directory) && append(directory, "/", 1)))
        return false;
    /* The directory's name is no pattern. */
    for (const char *letter = directory; *letter != '\0'; letter++) {
        if (!(*letter == '%' ? append(anchored, "%%", 2) : append(anchored, letter, 1)))
            return false;
    }
    return append(anchored, pattern, strlen(pattern));
}

bool report_path_expand(char path[PATH_MAX], const char *pattern, int pid)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", pid);
    path[0] = '\0';
    for (const char *letter = pattern; *letter != '\0'; letter++) {
        bool is_pid = letter[0] == '%' && letter[1] == 'p';
        if (!(is_pid ? append(path, digits, strlen(digits)) : append(path, letter, 1)))
            return false;
        if (is_pid || (letter[0] == '%' && letter[1] == '%'))
            letter++;
    }
    return true;
}

int report_path_descriptor(const char *pattern)
{
    if (strcmp(pattern, "/dev/stdout") == 0 || strcmp(pattern, "-") == 0)
        return STDOUT_FILENO;
    if (strcmp(pattern, "/dev/stderr") == 0)
        return STDERR_FILENO;
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/", NULL};
    for (const char *const *directory = directories; *directory; directory++) {
        if (strncmp(pattern, *directory, strlen(*directory)) != 0)
            continue;
        const char *digits = pattern + strlen(*directory);
        size_t count = strspn(digits, "0123456789");
        if (count > 0 && count < 10 && digits[count] == '\0')
            return (int)strtol(digits, NULL, 10);
    }
    return -1;
}
