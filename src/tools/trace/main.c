/* aligned-diagnose PID INDEX: the tracer behind aligned-run --diagnose. The command starts at that
 * index in the launcher's arguments.
 *
 * It is not the program's parent or child, and has a session of its own, so the program keeps its
 * process id, exit status, signals and terminal. Standard input is a socket to the launcher: we
 * send our process id, wait for permission to attach, and send the resulting error number. */
#include "follow.h"
#include "remedy.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void send_number(int number)
{
    if (write(STDIN_FILENO, &number, sizeof number) != sizeof number)
        exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("aligned-diagnose is a helper: use aligned-run --diagnose PROGRAM\n", stderr);
        return EXIT_FAILURE;
    }
    pid_t program = (pid_t)strtol(argv[1], NULL, 10);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    /* Whatever we keep open, the program's peers would wait for. */
    closefrom(STDERR_FILENO + 1);
    remedy_remember_command(program, strtoul(argv[2], NULL, 10));
    int permission = 0;
    send_number(getpid());
    if (setsid() < 0 || chdir("/") != 0 || read(STDIN_FILENO, &permission, sizeof permission) <= 0)
        return EXIT_FAILURE;
    send_number(follow_attach(program));
    follow_until_all_exit(program);
    return EXIT_SUCCESS;
}
