#include "server/routes/routes.h"

#include "base/util.h"

#include <string.h>

const struct route routes[] = {
    {"POST", "/predict", route_predict, ROUTE_QUERY},
    {"POST", "/fit", route_fit, ROUTE_QUERY},
    {"GET", "/health", route_health, ROUTE_PUBLIC},
    {"GET", "/metrics", route_metrics, ROUTE_DRAINS},
    {"GET", "/models", route_list_models, 0},
    {"GET", "/models/{name}", route_describe_model, 0},
    {"DELETE", "/models/{name}", route_delete_model, 0},
    {"POST", "/models/{name}/append", route_append, ROUTE_QUERY},
    {"GET", "/models/{name}/loo", route_loo, 0},
    {"GET", "/models/{name}/file", route_export_model, 0},
    {"PUT", "/models/{name}/file", route_import_model, 0},
    {"POST", "/columns", route_columns, ROUTE_QUERY},
    {"GET", "/openapi.json", route_openapi, 0},
    {"GET", "/v2", route_inference_server, 0},
    {"GET", "/v2/health/live", route_inference_live, ROUTE_PUBLIC},
    {"GET", "/v2/health/ready", route_inference_ready, ROUTE_PUBLIC},
    {"GET", "/v2/models/{name}", route_inference_model, 0},
    {"GET", "/v2/models/{name}/ready", route_inference_model_ready, 0},
    {"POST", "/v2/models/{name}/infer", route_infer, 0},
    {"GET", "/models/{name}/plot.svg", route_plot, ROUTE_QUERY},
    {"GET", "/", route_page, ROUTE_PUBLIC | ROUTE_QUERY},
    {"GET", "/page.js", route_page_script, ROUTE_PUBLIC},
    {"GET", "/page.css", route_page_style, ROUTE_PUBLIC},
    {"GET", "/jobs", route_list_jobs, ROUTE_DRAINS},
    {"GET", "/jobs/{id}", route_describe_job, ROUTE_DRAINS},
    {"DELETE", "/jobs/{id}", route_cancel_job, ROUTE_DRAINS},
};

const size_t route_count = COUNT_OF(routes);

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

const struct route *route_find(struct exchange *exchange, const char *method, const char *path) {
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    char allowed[64] = "";
    exchange->is_inference = strncmp(path, "/v2", 3) == 0 && (!path[3] || path[3] == '/');
    for (const struct route *route = routes; route < routes + route_count; route++) {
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
