#include "options.h"

#include "config/parse.h"
#include "fail.h"
#include "stats.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: aligned-run [OPTION]... [--] PROGRAM [ARG]...\n"
    "  or:  aligned-run --stats PID [--json]\n"
    "Run PROGRAM, and the programs that it starts, on the libaligned allocator.\n"
    "\n"
    "  -a, --min-align RULES  ALIGN[@SIZE],...: blocks of at least SIZE bytes get at\n"
    "                         least ALIGN, as in 64 or 64,4K@4K\n"
    "      --backend NAME     auto (the allocator that the program has), libc, jemalloc\n"
    "      --backend FILE     any shared object that defines malloc and free, such as\n"
    "                         ./mine.so or libmimalloc.so.2\n"
    "      --passthrough      let the backend serve and align every block; slower\n"
    "      --huge-pages[=SIZE]  put blocks of at least SIZE (default 4M) on\n"
    "                         transparent huge pages\n"
    "      --keep SIZE        keep up to SIZE of freed memory for reuse, 0, or all;\n"
    "                         by default the amount adapts to the program\n"
    "      --report[=FILE]    at exit, print what the library did, or write it to FILE\n"
    "                         as JSON; %p in FILE is the process id; several\n"
    "                         processes print a line each, and a total\n"
    "      --exact            give each block the alignment it is owed and no more,\n"
    "                         so that no bug hides by luck; also try it with -a 32\n"
    "      --diagnose         --exact, and explain a misaligned access or a bad free\n"
    "      --force            run PROGRAM even if injection cannot work in it\n"
    "      --stats PID        show whether libaligned is in force in a running\n"
    "                         process, its settings and its memory; status 1 if it\n"
    "                         is loaded but not in force\n"
    "      --json             with --stats: print JSON\n"
    "  -h, --help             show this help\n"
    "  -V, --version          show the version\n"
    "\n"
    "Sizes may be written as 4096, 0x1000, 4k, 4K, 4KB or 4KiB.\n"
    "The exit status is PROGRAM's, or 125 if aligned-run fails, 126 if PROGRAM cannot\n"
    "be run, 127 if it is not found.\n";

/* getopt_long returns a setting's number plus this. */
enum { SETTING_OPTION = 256 };

/* The settings come first, in their own order. */
static const struct option long_options[] = {
    {"backend", required_argument, NULL, SETTING_OPTION + SETTING_BACKEND},
    {"min-align", required_argument, NULL, 'a'},
    {"passthrough", no_argument, NULL, SETTING_OPTION + SETTING_PASSTHROUGH},
    {"huge-pages", optional_argument, NULL, SETTING_OPTION + SETTING_HUGE_PAGES},
    {"report", optional_argument, NULL, SETTING_OPTION + SETTING_REPORT},
    {"exact", no_argument, NULL, SETTING_OPTION + SETTING_EXACT},
    {"keep", required_argument, NULL, SETTING_OPTION + SETTING_KEEP},
    {"diagnose", no_argument, NULL, 'd'},
    {"force", no_argument, NULL, 'f'},
    {"stats", required_argument, NULL, 'P'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {NULL, 0, NULL, 0},
};

static _Noreturn void print_and_exit(const char *text)
{
    if (fputs(text, stdout) < 0 || fflush(stdout) != 0)
        FAIL("write error: %s", strerror(errno));
    exit(EXIT_SUCCESS);
}

/* Returns the variable's value. A file goes into LD_PRELOAD instead, next after ours. */
static const char *note_backend(const char *value, struct options *options)
{
    options->backend_file = parse_is_backend_file(value) ? value : NULL;
    return options->backend_file ? "next" : value;
}

/* False for an option that is about running a program. */
static bool note_stats_option(int option, struct options *options)
{
    if (option == 'P')
        options->stats_pid = optarg;
    else if (option == 'J')
        options->json = true;
    else
        options->has_run_option = true;
    return option == 'P' || option == 'J';
}

static void read_options(int argc, char **argv, char *values[SETTING_COUNT],
                         struct options *options)
{
    for (int option = 0; (option = getopt_long(argc, argv, "+a:hV", long_options, NULL)) != -1;) {
        if (option == 'h')
            print_and_exit(usage);
        if (option == 'V')
            print_and_exit("aligned-run (libaligned) " PACKAGE_VERSION "\n");
        if (option == '?')
            FAIL("try 'aligned-run --help'");
        if (note_stats_option(option, options))
            continue;
        if (option == 'f') {
            options->force = true;
            continue;
        }
        if (option == 'd') {
            options->diagnose = true;
            option = SETTING_OPTION + SETTING_EXACT;
        }

        size_t setting = option == 'a' ? SETTING_MIN_ALIGN : (size_t)option - SETTING_OPTION;
        char *earlier = values[setting];
        const char *value = optarg ? optarg : "1";
        if (setting == SETTING_BACKEND)
            value = note_backend(value, options);
        /* Rules add up. For anything else the last option wins. */
        values[setting] = option == 'a' && earlier ? format_text("%s,%s", earlier, value)
                                                   : format_text("%s", value);
        free(earlier);
    }
}

static void apply(struct config *config, enum setting setting, const char *option_value)
{
    const char *variable = config_variable(setting);
    if (option_value)
        set_variable(variable, option_value);
    const char *value = getenv(variable);
    if (!value || (*value == '\0' && !option_value))
        return;
    const char *cause = config_set(config, setting, value);
    if (cause && option_value)
        FAIL("--%s '%.200s': %s", long_options[setting].name, value, cause);
    if (cause)
        FAIL("%s='%.200s': %s", variable, value, cause);
}

struct options options_parse(int argc, char **argv)
{
    char *values[SETTING_COUNT] = {NULL};
    struct options options = {.config = CONFIG_DEFAULTS};
    read_options(argc, argv, values, &options);
    options.command = argv + optind;
    if (options.stats_pid && (options.has_run_option || optind < argc))
        FAIL("--stats takes no program, and no option but --json");
    if (options.stats_pid)
        exit(stats_show(options.stats_pid, options.json));
    if (options.json)
        FAIL("--json needs --stats PID; for a report as JSON, use --report=FILE");
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        apply(&options.config, setting, values[setting]);
        free(values[setting]);
    }
    enum setting conflict = config_conflict(&options.config);
    if (conflict != SETTING_COUNT)
        FAIL("--%s (%s): " CONFLICT_CAUSE,
             options.diagnose && conflict == SETTING_EXACT ? "diagnose"
                                                           : long_options[conflict].name,
             config_variable(conflict));
    if (optind >= argc)
        FAIL("no program given; try 'aligned-run --help'");
    return options;
}
