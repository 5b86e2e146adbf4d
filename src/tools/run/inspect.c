#include "inspect.h"

#include "elf_facts.h"
#include "fail.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#ifdef __GLIBC__
#define WE_ARE_ON_MUSL false
#else
#define WE_ARE_ON_MUSL true
#endif

/* How the program would gain privilege, or NULL. Bits that change nothing do not count. */
static const char *privilege_of(const char *path)
{
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if ((file.st_mode & S_ISUID) && file.st_uid != getuid())
        return "is setuid";
    if ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getgid())
        return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

static bool read_facts(const char *path, struct elf_facts *facts)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        say("cannot read %s to see whether injection can work; --report will tell", path);
        return false;
    }
    bool is_elf = elf_facts_read(file, facts);
    close(file);
    return is_elf;
}

/* The cause and the remedy, to be freed; or NULL if nothing is in the way. */
static char *find_obstacle(const char *path, struct injection injection)
{
    const char *privilege = privilege_of(path);
    if (privilege)
        return format_text("%s, so the loader ignores LD_PRELOAD; start aligned-run with that "
                           "privilege already, or use a plain copy of the program",
                           privilege);
    struct elf_facts program;
    struct elf_facts ours;
    if (!read_facts(path, &program) || !read_facts(injection.library, &ours))
        return NULL;
    if (program.architecture != ours.architecture)
        return format_text("is for another architecture; use a libaligned built for it");
    if (program.is_static)
        return format_text("is statically linked, so nothing can be injected; use a dynamically "
                           "linked build");
    if (program.on_musl != WE_ARE_ON_MUSL)
        return format_text("uses another C library; use a libaligned built with %s",
                           program.on_musl ? "musl" : "glibc");
    if (program.sanitizer)
        return format_text("is built with %s, which must own malloc; use a build without the "
                           "sanitizer",
                           program.sanitizer);
    if (program.defines_malloc)
        return format_text("defines its own malloc, which comes before ours; use a build with the "
                           "system's allocator");
    const char *import = program.jemalloc_import;
    if (!import && (program.links_jemalloc || injection.has_jemalloc))
        import = program.weak_jemalloc_import;
    if (import && !injection.blocks_are_jemallocs)
        return format_text("imports jemalloc's %s, which would mix its blocks with ours; use a "
                           "build without jemalloc, or --backend jemalloc --passthrough",
                           import);
    return NULL;
}

bool inspect_program(const char *path, const char *command, struct injection injection)
{
    char *obstacle = find_obstacle(path, injection);
    if (obstacle && strcmp(basename(path), basename(command)) == 0)
        say("%s %s (--force runs it anyway)", path, obstacle);
    else if (obstacle)
        say("%s, the interpreter of %s, %s (--force runs it anyway)", path, command, obstacle);
    bool passed = !obstacle;
    free(obstacle);
    return passed;
}
