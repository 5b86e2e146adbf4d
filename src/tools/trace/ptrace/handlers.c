#include "tools/trace/ptrace/handlers.h"

#include "tools/trace/ptrace/process.h"
#include "tools/trace/ptrace/tracee.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

/* A function may keep data this far below its stack pointer. */
enum { RED_ZONE = 128, SYSCALL_LENGTH = 2 };

static struct handler *handler_for(pid_t thread, uint64_t signal)
{
    return &tracee_process_of(thread)->handlers[signal == SIGTRAP];
}

void handlers_note(pid_t thread)
{
    struct __ptrace_syscall_info stop;
    struct handler handler = {0};
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof stop, &stop) <= 0 ||
        !process_read(thread, (uintptr_t)stop.seccomp.args[1], &handler.action,
                      sizeof handler.action))
        return;
    handler.set_at = (uintptr_t)stop.instruction_pointer - SYSCALL_LENGTH;
    *handler_for(thread, stop.seccomp.args[0]) = handler;
}

void handlers_note_delivery(pid_t thread, int signal)
{
    struct handler *handler = handler_for(thread, (uint64_t)signal);
    if ((signal == SIGSEGV || signal == SIGTRAP) && (handler->action.flags & SA_RESETHAND))
        *handler = (struct handler){0};
}

/* Lets the thread make one system call, and no more. */
static void run_one_call(pid_t thread)
{
    struct __ptrace_syscall_info stop = {0};
    while (stop.op != PTRACE_SYSCALL_INFO_EXIT) {
        /* WNOWAIT leaves an end for the main loop to find. */
        siginfo_t news = {0};
        if (ptrace(PTRACE_SYSCALL, thread, NULL, NULL) != 0 ||
            waitid(P_PID, (id_t)thread, &news, WEXITED | WSTOPPED | WNOWAIT | __WALL) != 0 ||
            news.si_code != CLD_TRAPPED || news.si_status >> 8 == PTRACE_EVENT_EXIT ||
            news.si_status == SIGSEGV ||
            ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof stop, &stop) <= 0)
            return;
    }
}

static void set_again(pid_t thread, int signal, const struct handler *handler)
{
#ifdef __x86_64__
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &saved) != 0)
        return;
    struct user_regs_struct call = saved;
    call.rip = handler->set_at;
    call.rax = SYS_rt_sigaction;
    call.rdi = (unsigned)signal;
    call.rsi = saved.rsp - RED_ZONE - sizeof handler->action;
    call.rdx = 0;
    call.r10 = sizeof handler->action.mask;
    if (process_write(thread, call.rsi, &handler->action, sizeof handler->action) &&
        ptrace(PTRACE_SETREGS, thread, NULL, &call) == 0)
        run_one_call(thread);
    ptrace(PTRACE_SETREGS, thread, NULL, &saved);
#else
    (void)thread, (void)signal, (void)handler, (void)run_one_call;
#endif
}

void handlers_repair(pid_t thread, int signal)
{
    const struct handler *handler = handler_for(thread, (uint64_t)signal);
    bool is_ignored = handler->action.function == (uintptr_t)SIG_IGN;
    uint64_t bit = UINT64_C(1) << (signal - 1);
    uint64_t mask = 0;
    if (handler->action.function == (uintptr_t)SIG_DFL ||
        ((uint64_t)proc_field(thread, "status", is_ignored ? "SigIgn:" : "SigCgt:", 16) & bit) ||
        ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask) != 0)
        return;
    /* No handler may run while the thread's registers are ours. */
    ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &(uint64_t){UINT64_MAX});
    set_again(thread, signal, handler);
    /* The kernel has also unblocked the signal. */
    mask |= is_ignored ? 0 : bit;
    ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
}
