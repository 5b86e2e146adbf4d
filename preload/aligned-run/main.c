/* aligned-run: sets up the environment, then becomes the program. */
#include "fail.h"
#include "inject.h"
#include "options.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    inject_library(&options.config);
    execvp(options.command[0], options.command);
    int error = errno;
    say("cannot run '%s': %s", options.command[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}
