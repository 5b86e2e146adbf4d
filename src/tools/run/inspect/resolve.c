#include "tools/run/inspect/resolve.h"

#include "tools/common/fail.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel reads this much of a script. */
enum { SCRIPT_LINE_MAX = 256 };

/* Scripts and env can name each other in a circle. */
enum { STEPS_MAX = 32 };

#define BLANKS " \t\n"

/* The variables that decide which file a command runs, and whether it is injected. */
struct environment {
    const char *preload;
    const char *search;
};

static bool is_executable(const char *path)
{
    struct stat status;
    /* exec goes by the effective ids. */
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

static const char *search_path(const char *command, const char *search)
{
    if (strchr(command, '/'))
        return is_executable(command) ? command : NULL;
    for (const char *next = search ? search : "/bin:/usr/bin";; next++) {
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

/* The words of a script's "#!" line, or NULL if it is no script. They are kept until exec. */
static char **interpreter_words(const char *path)
{
    char line[SCRIPT_LINE_MAX];
    FILE *file = fopen(path, "re");
    bool is_script = file && fgets(line, sizeof line, file) && strncmp(line, "#!", 2) == 0;
    if (file)
        fclose(file);
    if (!is_script)
        return NULL;
    char **words = or_give_up(calloc(SCRIPT_LINE_MAX, sizeof *words));
    char *rest = line + 2;
    for (size_t count = 0; (words[count] = strtok_r(rest, BLANKS, &rest)); count++)
        words[count] = format_text("%s", words[count]);
    return words;
}

/* A NULL value removes the variable. The name ends at an equals sign, if it has one. */
static void assign(struct environment *environment, const char *name, const char *value)
{
    size_t length = strcspn(name, "=");
    if (length == strlen("LD_PRELOAD") && strncmp(name, "LD_PRELOAD", length) == 0)
        environment->preload = value;
    if (length == strlen("PATH") && strncmp(name, "PATH", length) == 0)
        environment->search = value;
}

/* The command that env(1) runs with these arguments. It follows only the common ones, and returns
 * NULL for any other option, and for quotes or variables. */
static char **env_command(char **words, struct environment *environment)
{
    struct environment changed = *environment;
    for (; *words && !strpbrk(*words, "\"'\\$"); words++) {
        if (strcmp(*words, "-i") == 0 || strcmp(*words, "-") == 0) {
            changed = (struct environment){0};
        } else if (strcmp(*words, "-u") == 0 && words[1]) {
            assign(&changed, *++words, NULL);
        } else if (**words == '-') {
            if (strcmp(*words, "-S") != 0 && strcmp(*words, "--") != 0)
                return NULL;
        } else if (strchr(*words, '=')) {
            assign(&changed, *words, strchr(*words, '=') + 1);
        } else {
            *environment = changed;
            return words;
        }
    }
    return NULL;
}

static bool is_env(const char *path)
{
    return strcmp(basename(path), "env") == 0;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the launcher is about to call exec
static struct target follow(char **words, bool through_first_env)
{
    struct environment environment = {getenv("LD_PRELOAD"), getenv("PATH")};
    const char *script = NULL;
    const char *path = search_path(words[0], environment.search);
    for (int step = 0; path && step < STEPS_MAX; step++) {
        char **next = interpreter_words(path);
        if (next && *next) {
            script = script ? script : words[0];
            /* The kernel does not search PATH. */
            path = is_executable(*next) ? *next : NULL;
        } else if (is_env(path) && (script || through_first_env) &&
                   (next = env_command(words + 1, &environment))) {
            path = search_path(*next, environment.search);
        } else {
            break;
        }
        words = next;
    }
    return (struct target){path, script, environment.preload};
}
// NOLINTEND(clang-analyzer-unix.Malloc)

struct target resolve_command(char **command)
{
    return follow(command, false);
}

struct target resolve_behind_env(char **command)
{
    return is_env(command[0]) ? follow(command, true) : (struct target){0};
}
