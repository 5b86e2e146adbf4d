#include "follow.h"

#include "crash.h"
#include "finding.h"
#include "misuse.h"
#include "modules.h"
#include "process.h"
#include "restart.h"
#include "unwind_rules.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

int follow_attach(pid_t program)
{
    long options =
        PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    return ptrace(PTRACE_SEIZE, program, NULL, options) == 0 ? 0 : errno;
}

static void answer(pid_t thread, uintptr_t address)
{
    struct question question;
    if (!process_read(thread, address, &question, sizeof question))
        return;
    if (question.kind == ASK_UNWIND_RULE)
        question.rule = unwind_rule_for(question.pid, thread, question.address);
    else
        misuse_explain(thread, &question);
    question.answered = true;
    process_write(thread, address, &question, sizeof question);
}

/* Returns the signal to deliver, or 0. */
static int on_signal(pid_t thread, int signal)
{
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &info) != 0)
        return signal;
    if (signal == QUESTION_SIGNAL && info.si_code == SI_QUEUE && info.si_errno == QUESTION_MAGIC) {
        answer(thread, (uintptr_t)info.si_value.sival_ptr);
        return 0;
    }
    /* This comes before any handler of the program's. */
    crash_explain_if_misaligned(thread, &info);
    restart_call_unless_handled(thread);
    return signal;
}

static void on_stop(pid_t thread, int status)
{
    int signal = WSTOPSIG(status);
    int event = status >> 16;
    if (event == PTRACE_EVENT_EXEC)
        modules_forget(thread);
    /* A stop for job control lasts until SIGCONT, as it would without us. */
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
        ptrace(PTRACE_LISTEN, thread, NULL, NULL);
    else
        ptrace(PTRACE_CONT, thread, NULL, (long)(event == 0 ? on_signal(thread, signal) : 0));
}

void follow_until_all_exit(pid_t program)
{
    int status = 0;
    for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0 || errno == EINTR;) {
        if (thread < 0)
            continue;
        if (WIFSTOPPED(status)) {
            on_stop(thread, status);
            continue;
        }
        modules_forget(thread);
        if (thread == program)
            finding_release_pipe();
    }
}
