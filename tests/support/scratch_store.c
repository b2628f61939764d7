#include "support/scratch_store.h"

#include "support/daemon.h"
#include "support/sample_model.h"

#include <check.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

struct registry *store;

static struct daemon *owner; /* never launched: only its directory is used */

void store_set_up(void) {
    owner = daemon_new();
    store = store_open(0, 0);
}

void store_tear_down(void) {
    registry_close(store);
    daemon_free(owner);
}

struct registry *store_open(size_t max_models, size_t memory) {
    struct error err;
    struct registry_options options = {store_path(""), max_models ? max_models : SIZE_MAX,
                                       memory ? memory : SIZE_MAX};
    struct registry *registry = registry_open(&options, &err);
    ck_assert_msg(registry, "%s", err.message);
    return registry;
}

const char *store_path(const char *file) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/not/yet/there/%s", owner->directory, file);
    return path;
}

size_t store_count_files(const char *prefix) {
    char pattern[PATH_MAX + 1];
    snprintf(pattern, sizeof pattern, "%s*", store_path(prefix));
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

enum error_kind store_put(struct registry *registry, const char *name, double mark, bool persist) {
    struct error err = {0};
    struct model *model = sample_model(name, 100, mark);
    model->persist = persist;
    enum commit_result result = registry_commit(registry, (struct commit){.model = model}, &err);
    model_release(model);
    return result == COMMIT_DONE ? ERROR_NONE : err.kind;
}

double store_mark(struct registry *registry, const char *name) {
    struct error err;
    struct model *model = registry_find(registry, name, &err);
    double mark = model ? model->rows.data.y[0] : -(double)err.kind;
    model_release(model);
    return mark;
}
