#include "tools/run/options.h"

#include "config/parse.h"
#include "modes/tracked/protocol.h"
#include "profile/format.h"
#include "report/report.h"
#include "tools/common/fail.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: aligned-run [OPTION]... [--] PROGRAM [ARG]...\n"
    "  or:  aligned-run --stats PID [--json]\n"
    "  or:  aligned-run --heap PID [--seconds N] [--output FILE]\n"
    "Run PROGRAM, and the programs that it starts, on the libaligned allocator.\n"
    "\n"
    "  -a, --min-align RULES  ALIGN[+OFFSET][@MIN[-MAX]][:LIBRARY],...: align blocks\n"
    "                           64            all of them\n"
    "                           64@256-4K     those of 256 to 4096 bytes\n"
    "                           32:libfoo.so  those that libfoo.so asks for\n"
    "                           4K+32@4K      those of 4K or more, at offset 32\n"
    "                         ALIGN may be sse, avx, avx2, avx512, cacheline or page\n"
    "      --backend NAME     auto (the allocator that the program has), libc, or an\n"
    "                         installed jemalloc, mimalloc or tcmalloc\n"
    "      --backend FILE     any shared object that defines malloc and free, such as\n"
    "                         ./mine.so or libmimalloc.so.2\n"
    "      --passthrough      let the backend serve and align every block; slower\n"
    "      --huge-pages[=SIZE]  put blocks of at least SIZE (default 4M) on\n"
    "                         transparent huge pages; off: use none at all\n"
    "      --keep SIZE        keep up to SIZE of freed memory for reuse; SIZE may be\n"
    "                         0 or all; by default up to 64M, or half of what is live\n"
    "      --report[=FILE]    at exit, print a report, or write it to FILE as JSON;\n"
    "                         %p in FILE is the process id; several processes\n"
    "                         print a line each, and a total\n"
    "      --exact            give each block only the alignment that it requires,\n"
    "                         so that no bug hides by luck; also try it with -a 32\n"
    "      --suggest          continue after each misaligned access or O_DIRECT\n"
    "                         buffer; at exit, print each bug and the command that\n"
    "                         avoids it\n"
    "      --diagnose         --exact, and explain a crash, a failed O_DIRECT call or\n"
    "                         a bad free as it happens\n"
    "      --findings FILE    with --suggest or --diagnose: write the findings to\n"
    "                         FILE as JSON\n"
    "      --error-exitcode N  with --suggest or --diagnose: exit with N if any\n"
    "                         process had a finding\n"
    "      --profile[=SIZE]   from the start, sample about one block per SIZE bytes\n"
    "                         allocated (default 512K), for --heap or --output\n"
    "      --force            run PROGRAM even if its malloc cannot be replaced\n"
    "      --stats PID        show whether a running process uses libaligned, its\n"
    "                         settings and its memory; exit with 1 if libaligned is\n"
    "                         loaded but is not the process's malloc\n"
    "      --json             with --stats: print JSON\n"
    "      --heap PID         show which call stacks hold a running process's memory\n"
    "      --seconds N        with --heap: sample for N seconds (default 30); N may\n"
    "                         also be a time such as 5m or 1h\n"
    "  -o, --output FILE      with --heap: also write a profile for pprof;\n"
    "                         with --profile: write a profile of the heap's peak;\n"
    "                         %p in FILE is the process id\n"
    "  -h, --help             show this help\n"
    "  -V, --version          show the version\n"
    "\n"
    "Sizes may be written as 4096, 0x1000, 4k, 4K, 4KB, 4KiB or 1.5G.\n"
    "The exit status is PROGRAM's, or 125 if aligned-run fails, 126 if PROGRAM cannot\n"
    "be run, 127 if it is not found.\n";

/* getopt_long returns a setting's number plus this. */
enum { SETTING_OPTION = 256 };

/* The id after --stats or --heap may follow other options. */
enum { PID_TO_COME = -1 };

/* The settings come first, in their own order. */
static const struct option long_options[] = {
    {"backend", required_argument, NULL, SETTING_OPTION + SETTING_BACKEND},
    {"min-align", required_argument, NULL, 'a'},
    {"passthrough", no_argument, NULL, SETTING_OPTION + SETTING_PASSTHROUGH},
    {"huge-pages", optional_argument, NULL, SETTING_OPTION + SETTING_HUGE_PAGES},
    {"report", optional_argument, NULL, SETTING_OPTION + SETTING_REPORT},
    {"exact", no_argument, NULL, SETTING_OPTION + SETTING_EXACT},
    {"keep", required_argument, NULL, SETTING_OPTION + SETTING_KEEP},
    {"profile", optional_argument, NULL, SETTING_OPTION + SETTING_PROFILE},
    {"heap", optional_argument, NULL, 'H'},
    {"seconds", required_argument, NULL, 'S'},
    {"output", required_argument, NULL, 'o'},
    {"diagnose", no_argument, NULL, 'd'},
    {"suggest", no_argument, NULL, 's'},
    {"findings", required_argument, NULL, 'F'},
    {"error-exitcode", required_argument, NULL, 'E'},
    {"force", no_argument, NULL, 'f'},
    {"stats", optional_argument, NULL, 'P'},
    {"json", no_argument, NULL, 'J'},
    {"align", required_argument, NULL, 'a'},
    {"alignment", required_argument, NULL, 'a'},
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
    options->backend_file =
        parse_is_backend_file(value) || parse_backend_files(value) ? value : NULL;
    return options->backend_file ? "next" : value;
}

static int parse_status(const char *text)
{
    char *end = NULL;
    long status = strtol(text, &end, 10);
    if (end == text || *end != '\0' || status < 0 || status > 255)
        FAIL("--error-exitcode '%.200s': expected a number from 1 to 255, or 0 for none", text);
    return (int)status;
}

/* False if the option is one that sets a variable. */
static bool read_own_option(int option, struct options *options)
{
    static char force[] = "--force";
    switch (option) {
    case 'f':
        options->force = true;
        options->lasting[SETTING_COUNT] = force;
        return true;
    case 'F':
        if (optarg && strncmp(optarg, "--", 2) == 0)
            FAIL("--findings needs a file name, not '%.200s'", optarg);
        options->findings_file = optarg;
        return true;
    case 'E':
        options->error_status = parse_status(optarg ? optarg : "");
        return true;
    default:
        return false;
    }
}

static void note_if_lasting(size_t setting, struct options *options)
{
    if (setting != SETTING_BACKEND && setting != SETTING_HUGE_PAGES && setting != SETTING_KEEP)
        return;
    free(options->lasting[setting]);
    options->lasting[setting] = format_text("--%s%s%s", long_options[setting].name,
                                            optarg ? "=" : "", optarg ? optarg : "");
}

static int parse_pid(const char *option, const char *text)
{
    char *end = NULL;
    long long pid = strtoll(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0' || pid <= 0 || pid > INT_MAX)
        FAIL("%s '%.200s': expected one process id, which is a number above 0", option, text);
    return (int)pid;
}

static double parse_seconds(const char *text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 0.001}, {"m", 60}, {"min", 60}, {"h", 3600}};
    char *unit = NULL;
    double number = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double seconds = number * units[i].seconds;
        if (strcmp(unit, units[i].name) == 0 && seconds >= 0.001 && seconds <= 7 * 24 * 3600)
            return seconds;
    }
    FAIL("--seconds '%.200s': expected a time above 0 and up to a week, such as 10, 0.5 or 5m",
         text);
}

/* False for an option that is only about running a program. */
static bool read_watching_option(int option, struct options *options)
{
    const char *value = optarg ? optarg : "";
    switch (option) {
    case 'P':
        options->stats_pid = optarg ? parse_pid("--stats", value) : PID_TO_COME;
        return true;
    case 'J':
        options->json = true;
        return true;
    case 'H':
        options->heap_pid = optarg ? parse_pid("--heap", value) : PID_TO_COME;
        return true;
    case 'S':
        options->seconds = parse_seconds(value);
        return true;
    case 'o':
        value += *value == '=';
        if (*value == '\0' || *value == '-')
            FAIL("--output needs a file name, not '%.200s'", value);
        options->output = value;
        return true;
    default:
        options->has_run_option = true;
        return false;
    }
}

/* True if the command is a look at a running process. */
static bool check_watching_options(struct options *options)
{
    if (options->stats_pid == PID_TO_COME || options->heap_pid == PID_TO_COME)
        FAIL("--stats and --heap need a process id");
    bool runs = options->has_run_option || *options->command;
    if (options->stats_pid != 0 && (runs || options->heap_pid != 0 || options->output))
        FAIL("--stats takes no program, and no option but --json");
    if (options->heap_pid != 0 && runs)
        FAIL("--heap takes no program, and no option but --seconds and --output; to start a "
             "program, use --profile");
    if (options->json && options->heap_pid != 0)
        FAIL("--heap has no JSON; for a file that programs can read, add --output FILE, and for "
             "the totals as JSON, use --stats %d --json",
             options->heap_pid);
    if (options->json && options->stats_pid == 0)
        FAIL("--json needs --stats PID; for a report as JSON, use --report=FILE");
    if (options->seconds > 0 && options->heap_pid == 0)
        FAIL("--seconds needs --heap PID");
    return options->stats_pid != 0 || options->heap_pid != 0;
}

/* As getopt_long, but it also takes a process id that is due. */
static int next_option(int argc, char **argv, struct options *options)
{
    for (;;) {
        int *pid = options->stats_pid == PID_TO_COME ? &options->stats_pid : &options->heap_pid;
        const char *name = pid == &options->stats_pid ? "--stats" : "--heap";
        const char *word = optind < argc ? argv[optind] : "";
        if (*pid != PID_TO_COME || (word[0] == '-' && !isdigit(word[1])))
            break;
        *pid = parse_pid(name, word);
        optind++;
    }
    return getopt_long(argc, argv, "+a:o:hV", long_options, NULL);
}

static void read_options(int argc, char **argv, char *values[SETTING_COUNT],
                         struct options *options)
{
    for (int option = 0; (option = next_option(argc, argv, options)) != -1;) {
        if (option == 'h')
            print_and_exit(usage);
        if (option == 'V')
            print_and_exit("aligned-run (libaligned) " PACKAGE_VERSION "\n");
        if (option == '?')
            FAIL("try 'aligned-run --help'");
        if (read_watching_option(option, options) || read_own_option(option, options))
            continue;
        if (option == 'd' || option == 's') {
            options->diagnose = true;
            options->suggest |= option == 's';
            option = SETTING_OPTION + SETTING_EXACT;
        }

        size_t setting = option == 'a' ? SETTING_MIN_ALIGN : (size_t)option - SETTING_OPTION;
        char *earlier = values[setting];
        const char *value = optarg ? optarg : "1";
        value += option == 'a' && *value == '=';
        note_if_lasting(setting, options);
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
    if (cause && option_value && setting == SETTING_PROFILE && !isdigit(*value))
        FAIL("--profile '%.200s': expected a size; to write a file, use --profile --output %.200s",
             value, value);
    if (cause && option_value)
        FAIL("--%s '%.200s': %s", long_options[setting].name, value, cause);
    if (cause)
        FAIL("%s='%.200s': %s", variable, value, cause);
}

static void warn_of_unknown_variables(void)
{
    for (char **entry = environ; *entry; entry++) {
        char *name = format_text("%.*s", (int)strcspn(*entry, "="), *entry);
        bool is_known =
            strncmp(name, "ALIGNED_", strlen("ALIGNED_")) != 0 ||
            strcmp(name, DIAGNOSE_VARIABLE) == 0 || strcmp(name, PROFILE_FILE_VARIABLE) == 0 ||
            strcmp(name, REPORT_OWNER_VARIABLE) == 0 || strcmp(name, REPORT_TREE_VARIABLE) == 0;
        for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
            is_known |= strcmp(name, config_variable(setting)) == 0;
        if (!is_known)
            say("ignoring the unknown variable %.200s; man 7 libaligned lists them", name);
        free(name);
    }
}

struct options options_parse(int argc, char **argv)
{
    char *values[SETTING_COUNT] = {NULL};
    struct options options = {.config = CONFIG_DEFAULTS};
    read_options(argc, argv, values, &options);
    options.command = argv + optind;
    if (check_watching_options(&options))
        return options;
    warn_of_unknown_variables();
    const char *backend = getenv(config_variable(SETTING_BACKEND));
    if (!values[SETTING_BACKEND] && backend && parse_backend_files(backend))
        options.backend_file = format_text("%s", backend);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        apply(&options.config, setting, values[setting]);
        free(values[setting]);
    }
    enum setting conflict = config_conflict(&options.config);
    const char *traced_by = options.suggest ? "suggest" : "diagnose";
    if (conflict != SETTING_COUNT)
        FAIL("--%s (%s): %s",
             options.diagnose && conflict == SETTING_EXACT ? traced_by
                                                           : long_options[conflict].name,
             config_variable(conflict), config_conflict_cause(conflict));
    if (!options.diagnose && (options.findings_file || options.error_status != 0))
        FAIL("--%s needs --suggest or --diagnose",
             options.findings_file ? "findings" : "error-exitcode");
    if (options.output && options.config.profile_interval == 0)
        FAIL("--output needs --profile or --heap PID");
    if (optind >= argc)
        FAIL("no program given; try 'aligned-run --help'");
    return options;
}
