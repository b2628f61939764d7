/* The memory that the machine and control groups allow this process. PoCL does not look at the groups. */
#include "base/util.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t read_limit(const char *root, const char *group, const char *name) {
    char path[PATH_MAX], text[32] = "";
    snprintf(path, sizeof path, "%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : SIZE_MAX; /* "max" reads as 0. */
}

/* A group is bound by its ancestors' limits too. */
static size_t least_limit(const char *root, char *group, const char *name) {
    size_t least = read_limit(root, group, name);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        least = min_size(least, read_limit(root, group, name));
    }
    return least;
}

static size_t cgroup_memory_limit(void) {
    static const char VERSION_2[] = "0::", VERSION_1[] = ":memory:";
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return SIZE_MAX;
    size_t least = SIZE_MAX;
    for (char line[1024]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *old = strstr(line, VERSION_1);
        if (strncmp(line, VERSION_2, strlen(VERSION_2)) == 0)
            least = min_size(least, least_limit("/sys/fs/cgroup", line + strlen(VERSION_2), "memory.max"));
        else if (old)
            least = min_size(least, least_limit("/sys/fs/cgroup/memory", old + strlen(VERSION_1),
                                                "memory.limit_in_bytes"));
    }
    fclose(groups);
    return least;
}

size_t host_memory(void) {
    return min_size((size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE), cgroup_memory_limit());
}
