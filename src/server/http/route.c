#include "server/http/route.h"

#include <stdio.h>
#include <string.h>

struct segment {
    const char *start;
    size_t length;
};

/* `name` becomes the first segment that stands for one in braces. */
static bool path_matches(const char *pattern, const char *path, struct segment *name) {
    *name = (struct segment){"", 0};
    while (*pattern && *path) {
        if (*pattern == '{' && *path != '/') {
            size_t length = strcspn(path, "/");
            if (!name->length)
                *name = (struct segment){path, length};
            path += length;
            pattern += strcspn(pattern, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*pattern && !*path;
}

static bool take_name(struct exchange *exchange, struct segment name) {
    if (name.length >= sizeof exchange->name)
        return fail(&exchange->error, ERROR_NOT_FOUND, "unknown_path", NULL,
                    "the name in the path has more than %zu characters", sizeof exchange->name - 1);
    memcpy(exchange->name, name.start, name.length);
    exchange->name[name.length] = '\0';
    return true;
}

const struct route *route_find(const struct route_table *table, struct exchange *exchange, const char *method,
                               const char *path) {
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    char allowed[64] = "";
    exchange->is_inference = strncmp(path, "/v2", 3) == 0 && (!path[3] || path[3] == '/');
    for (const struct route *route = table->routes; route < table->routes + table->count; route++) {
        struct segment name;
        if (!path_matches(route->path, path, &name))
            continue;
        if (strcmp(route->method, wanted) == 0)
            return take_name(exchange, name) ? route : NULL;
        size_t length = strlen(allowed);
        snprintf(allowed + length, sizeof allowed - length, "%s%s%s", length ? ", " : "", route->method,
                 strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    if (*allowed) {
        exchange_add_header(exchange, "Allow", "%s", allowed);
        error_set(&exchange->error, ERROR_METHOD, "method_not_allowed", NULL, "%.200s takes %s, not %.20s",
                  path, allowed, method);
    } else {
        error_set(&exchange->error, ERROR_NOT_FOUND, "unknown_path", NULL,
                  "there is nothing at %.200s; /openapi.json lists the calls", path);
    }
    return NULL;
}
