#include "resolve.h"

#include "fail.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's limits. */
enum { SCRIPT_LINE_MAX = 256, SCRIPT_DEPTH_MAX = 5 };

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static char *search_path(const char *command)
{
    if (strchr(command, '/'))
        return is_executable(command) ? format_text("%s", command) : NULL;
    const char *directories = getenv("PATH");
    for (const char *next = directories ? directories : "/bin:/usr/bin";; next++) {
        int length = (int)strcspn(next, ":");
        char *path = format_text("%.*s%s/%s", length, next, length > 0 ? "" : ".", command);
        if (is_executable(path))
            return path;
        free(path);
        next += length;
        if (*next == '\0')
            return NULL;
    }
}

/* The command that a script's first line runs, inside `line`; NULL if the file is no script. */
static const char *interpreter_of(const char *path, char line[SCRIPT_LINE_MAX])
{
    static const char spaces[] = " \t\n";
    FILE *file = fopen(path, "re");
    bool is_script = file && fgets(line, SCRIPT_LINE_MAX, file) && strncmp(line, "#!", 2) == 0;
    if (file)
        fclose(file);
    const char *interpreter = is_script ? strtok(line + 2, spaces) : NULL;
    if (!interpreter || strcmp(basename(interpreter), "env") != 0)
        return interpreter;
    const char *word = strtok(NULL, spaces);
    for (; word && (word[0] == '-' || strchr(word, '=')); word = strtok(NULL, spaces)) {
        if (strcmp(word, "-u") == 0 || strcmp(word, "-C") == 0)
            strtok(NULL, spaces);
    }
    return word ? word : interpreter;
}

char *resolve_executable(const char *command)
{
    char *path = search_path(command);
    for (int depth = 0; path && depth < SCRIPT_DEPTH_MAX; depth++) {
        char line[SCRIPT_LINE_MAX];
        const char *interpreter = interpreter_of(path, line);
        if (!interpreter)
            break;
        free(path);
        path = search_path(interpreter);
    }
    return path;
}
