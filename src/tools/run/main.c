/* aligned-run: sets up the environment, then becomes the program. */
#include "base/kernel_files.h"
#include "tools/common/fail.h"
#include "tools/run/heap_profile.h"
#include "tools/run/inject.h"
#include "tools/run/inspect/inspect.h"
#include "tools/run/inspect/resolve.h"
#include "tools/run/options.h"
#include "tools/run/report_file.h"
#include "tools/run/tracer.h"
#include "tools/stats/stats.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Said here, so that it is said once and not by every child. */
static void drop_unavailable_huge_pages(const struct config *config)
{
    if (config->huge_from != 0 && kernel_huge_page_size() == 0) {
        say(HUGE_PAGES_ARE_OFF);
        unsetenv(config_variable(SETTING_HUGE_PAGES));
    }
}

static int explain_failed_exec(char **command, int error)
{
    const char *option = command[-1];
    bool is_after_profile = strcmp(option, "--profile") == 0;
    if (is_after_profile && !isdigit(**command))
        say("cannot run '%s': %s; if it is a file for the profile, write --profile --output %s",
            *command, strerror(error), *command);
    else if (is_after_profile && !command[1])
        say("cannot run '%s': %s; if it is a process id, write --heap %s", *command,
            strerror(error), *command);
    else if (strcmp(option, "--report") == 0 || strcmp(option, "--huge-pages") == 0 ||
             is_after_profile)
        say("cannot run '%s': %s; if it is the option's value, write %s=%s", *command,
            strerror(error), option, *command);
    else if (error == ENOENT && strchr(*command, '/') && access(*command, F_OK) == 0)
        say("cannot run '%s': its interpreter or loader does not exist", *command);
    else
        say("cannot run '%s': %s", *command, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

/* Under some options, the id that a shell or systemd knows is that of a launcher which is waiting.
 */
static int program_behind(int pid)
{
    char path[64];
    char name[16];
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    if (strcmp(kernel_read_text(path, name, sizeof name), "aligned-run\n") != 0)
        return pid;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    int child = (int)kernel_read_number(path);
    return child > 0 ? child : pid;
}

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    if (options.stats_pid != 0)
        return stats_show(program_behind(options.stats_pid), options.json);
    if (options.heap_pid != 0)
        heap_profile_watch(program_behind(options.heap_pid), &options);
    if (options.output)
        heap_profile_stay_for_peak(&options);
    /* This runs the loader, which the tracer should not follow. */
    char *backend_path = options.backend_file ? inject_find_backend(options.backend_file) : NULL;
    if (options.diagnose)
        tracer_start(&options, argv);
    if (options.config.report)
        report_file_prepare(options.config.report_file);
    drop_unavailable_huge_pages(&options.config);

    struct injection injection = inject_library(&options.config, backend_path);
    free(backend_path);
    struct target target = resolve_command(options.command);
    if (target.path && !inspect_program(target, injection, "--force runs it anyway") &&
        !options.force)
        return EXIT_LAUNCHER_FAILED;
    /* Only a warning: env itself is injected, and the user may mean what it does. */
    struct target behind_env = resolve_behind_env(options.command);
    if (behind_env.path && target.path && strcmp(behind_env.path, target.path) != 0)
        inspect_program(behind_env, injection, "running it anyway");
    if (target.path && options.config.report_file)
        report_file_clear();

    execvp(options.command[0], options.command);
    return explain_failed_exec(options.command, errno);
}
