#include "tools/trace/output/output.h"

#include "base/text.h"
#include "tools/trace/ptrace/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool pipe_is_released;

void output_print(pid_t thread, char *text)
{
    int errors = pipe_is_released ? proc_open(thread, "fd/2", O_WRONLY | O_APPEND | O_NONBLOCK)
                                  : dup(STDERR_FILENO);
    dprintf(errors, "%s", text_make_printable(text, "\n\t"));
    close(errors);
    free(text);
}

void output_release_pipe(void)
{
    struct stat errors;
    if (!pipe_is_released && fstat(STDERR_FILENO, &errors) == 0 &&
        (S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode)))
        pipe_is_released = dup2(STDIN_FILENO, STDERR_FILENO) >= 0;
}
