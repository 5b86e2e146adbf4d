/* aligned-run: sets up the environment, then becomes the program. */
#include "base/kernel_files.h"
#include "diagnose.h"
#include "fail.h"
#include "inject.h"
#include "inspect.h"
#include "options.h"
#include "report_file.h"

#include <errno.h>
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

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    if (options.diagnose)
        diagnose_start();
    if (options.config.report_file)
        report_file_prepare(options.config.report_file);
    drop_unavailable_huge_pages(&options.config);

    struct injection injection = inject_library(&options.config);
    if (!inspect_program(options.command[0], injection.library, injection.has_jemalloc) &&
        !options.force)
        return EXIT_LAUNCHER_FAILED;

    execvp(options.command[0], options.command);
    int error = errno;
    say("cannot run '%s': %s", options.command[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}
