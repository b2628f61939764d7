#include "cl/cache.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUILD_MIB = 8 }; /* The largest program leaves 1 MiB, and has temporary files of a few more. */

/* No device lies outside these, so such a rate is from a damaged file. */
static const double LEAST_RATE = 1e6, GREATEST_RATE = 1e17;

/* The user's cache directory followed by `rest`. False when the user has none. */
static bool user_cache(char path[PATH_MAX], const char *rest) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache)
        return snprintf(path, PATH_MAX, "%s/%s", cache, rest) < PATH_MAX;
    return home && snprintf(path, PATH_MAX, "%s/.cache/%s", home, rest) < PATH_MAX;
}

/* Cards of one model share a file, and a new driver gets a new one. */
static bool rates_path(char path[PATH_MAX], const struct dev_candidate *device) {
    static const char FOLDER[] = "gprd/";
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s%s-%s-%zu.rates", FOLDER, device->name, device->driver, device->units);
    for (char *letter = name + strlen(FOLDER); *letter; letter++) {
        if (!isalnum((unsigned char)*letter) && *letter != '.')
            *letter = '-';
    }
    return user_cache(path, name);
}

bool cache_read_rates(const struct dev_candidate *device, double rates[DEV_INSTRUCTION_COUNT]) {
    char path[PATH_MAX], line[128], *rest = line;
    FILE *file = rates_path(path, device) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool ok = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    for (size_t i = 0; ok && i < DEV_INSTRUCTION_COUNT; i++) {
        rates[i] = strtod(rest, &rest);
        ok = (i != DEV_FMA && rates[i] == 0) ||
             (device->has[i] && rates[i] > LEAST_RATE && rates[i] < GREATEST_RATE);
    }
    return ok && *rest == '\n';
}

static void make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* One short write. A reader that comes before it finds no newline, and measures for itself. */
void cache_write_rates(const struct dev_candidate *device, const double rates[DEV_INSTRUCTION_COUNT]) {
    char path[PATH_MAX];
    if (!rates_path(path, device))
        return;
    make_parents(path);
    FILE *file = fopen(path, "we");
    if (!file)
        return;
    for (size_t i = 0; i < DEV_INSTRUCTION_COUNT; i++)
        fprintf(file, "%.17g%c", rates[i], i + 1 < DEV_INSTRUCTION_COUNT ? ' ' : '\n');
    fclose(file);
}

/* As PoCL finds it. */
static void pocl_directory(char path[PATH_MAX]) {
    const char *given = getenv("POCL_CACHE_DIR");
    if (given || !user_cache(path, "pocl"))
        snprintf(path, PATH_MAX, "%s", given ? given : "/tmp/pocl");
}

/* 0, or why a file of this size cannot be made there. Unlike statvfs(), trying sees quotas. */
static int try_to_reserve(const char *directory, size_t bytes) {
    char path[PATH_MAX + sizeof "/room-XXXXXX"];
    snprintf(path, sizeof path, "%s/room-XXXXXX", directory);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return errno;
    unlink(path);
    int reason = posix_fallocate(file, 0, (off_t)bytes);
    close(file);
    return reason;
}

bool cache_check_pocl_room(size_t builds, struct error *err) {
    char directory[PATH_MAX];
    pocl_directory(directory);
    int reason = try_to_reserve(directory, builds * BUILD_MIB << 20);
    return (reason != ENOSPC && reason != EDQUOT) || fail(err, ERROR_NO_ROOM, "cache_full", NULL,
                                                          "a kernel has to be compiled, and the disk of the "
                                                          "compiler's cache has under %zu MiB free. Make "
                                                          "room for %.200s, or set POCL_CACHE_DIR",
                                                          builds * BUILD_MIB, directory);
}
