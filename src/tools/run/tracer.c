#include "tracer.h"

#include "fail.h"
#include "locate.h"
#include "modes/tracked/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef HAVE_DIAGNOSE
#define IS_BUILT true
#else
#define IS_BUILT false
#endif

/* As an orphaned grandchild, so that the program never meets it in wait. */
static void spawn_tracer(const char *tracer, int socket, int command_index)
{
    char *program = format_text("%d", getpid());
    char *index = format_text("%d", command_index);
    int adopts_orphans = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans, 0, 0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0);
    pid_t child = fork();
    if (child == 0) {
        if (fork() == 0 && dup2(socket, STDIN_FILENO) >= 0 &&
            fcntl(STDIN_FILENO, F_SETFD, 0) == 0 && dup2(socket, STDOUT_FILENO) >= 0)
            execl(tracer, tracer, program, index, NULL);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    prctl(PR_SET_CHILD_SUBREAPER, adopts_orphans, 0, 0, 0);
    free(index);
    free(program);
}

static int receive_number(int socket, const char *tracer)
{
    int number = 0;
    if (read(socket, &number, sizeof number) != sizeof number)
        FAIL("--diagnose: cannot start %s", tracer);
    return number;
}

void tracer_start(int command_index)
{
    if (!IS_BUILT)
        FAIL("--diagnose was left out of this build, as it needs libdw and Zydis; --exact works");
    /* It would adopt the tracer, and the kernel lets no fault kill a traced init. */
    if (getpid() == 1)
        FAIL("--diagnose cannot run as process 1; start it from a shell, or use docker run --init");
    char *tracer = locate_companion("aligned-diagnose", ".", PKGLIBEXECDIR);
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        FAIL("--diagnose: %s", strerror(errno));
    spawn_tracer(tracer, sockets[1], command_index);
    close(sockets[1]);

    /* Where Yama is on, only an ancestor may trace us unless we name it. Elsewhere this fails. */
    int tracer_id = receive_number(sockets[0], tracer);
    prctl(PR_SET_PTRACER, tracer_id, 0, 0, 0);
    send(sockets[0], &tracer_id, sizeof tracer_id, MSG_NOSIGNAL);
    int error = receive_number(sockets[0], tracer);
    /* Under an outer --diagnose, its tracer has us already. */
    if (error != 0 && !getenv(DIAGNOSE_VARIABLE))
        FAIL("--diagnose cannot trace the program (%s): leave any debugger, or allow ptrace; "
             "--exact needs neither",
             strerror(error));
    close(sockets[0]);
    free(tracer);
    set_variable(DIAGNOSE_VARIABLE, "1");
}
