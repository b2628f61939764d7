#include "store/listing.h"

#include "table/json/tree.h"

#include <stdlib.h>
#include <string.h>

struct listing {
    const struct directory *directory;
    struct cache *cache;
    json_t *by_name;
};

void blame_stored_file(const char *name, struct error *err) {
    error_set(err, ERROR_UNCOMPUTABLE, "damaged_model", "model",
              "model %s cannot be loaded: %s. Its file is kept; restore it, fit it again or delete it", name,
              err->message);
}

static json_t *summary(const char *name, size_t n, size_t d, const char *method, bool persist) {
    return json_pack("{ss sI sI ss sb}", "model", name, "n", (json_int_t)n, "d", (json_int_t)d, "method",
                     method, "persist", persist);
}

static bool add_unstored(void *context, const struct model *model) {
    const struct gp_data *data = &model->rows.data;
    return json_object_set_new(((struct listing *)context)->by_name, model->name,
                               summary(model->name, data->n, data->d,
                                       gp_method_names[model_outline(model).method], false)) == 0;
}

static bool peek(const struct listing *listing, const char *name, struct file_extent *file,
                 struct error *reason) {
    struct model_stamp stamp;
    if (disk_peek(listing->directory, name, file, &stamp, reason))
        return !cache_knows_damage(listing->cache, name, &stamp, reason);
    if (reason->kind == ERROR_INVALID)
        blame_stored_file(name, reason);
    return false;
}

static bool add_stored(void *context, const char *name, struct error *err) {
    const struct listing *listing = context;
    struct file_extent file;
    struct error reason;
    bool sound = peek(listing, name, &file, &reason);
    if (!sound && reason.kind == ERROR_NOT_FOUND)
        return true; /* Deleted since the directory was read. */
    json_t *entry = sound ? summary(name, file.n, file.header.d, method_name(file.method), true)
                          : json_pack("{ss so}", "model", name, "error", describe_error(&reason));
    return json_object_set_new(listing->by_name, name, entry) == 0 || fail_memory(err);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static json_t *sorted_values(json_t *object) {
    size_t count = 0;
    const char **names = calloc(json_object_size(object) + 1, sizeof *names);
    json_t *array = names ? json_array() : NULL;
    for (void *at = json_object_iter(object); array && at; at = json_object_iter_next(object, at))
        names[count++] = json_object_iter_key(at);
    if (array)
        qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; array && i < count; i++) {
        if (json_array_append(array, json_object_get(object, names[i])) != 0) {
            json_decref(array);
            array = NULL;
        }
    }
    free(names);
    return array;
}

/* Files come last: one that shares a name with a model in memory is the newer. */
json_t *list_models(const struct directory *directory, struct cache *cache, struct error *err) {
    struct listing listing = {directory, cache, json_object()};
    json_t *list = NULL;
    if (((listing.by_name && cache_visit_unstored(cache, add_unstored, &listing)) || fail_memory(err)) &&
        disk_scan(directory, add_stored, &listing, err) && !(list = sorted_values(listing.by_name)))
        (void)fail_memory(err);
    json_decref(listing.by_name);
    return list;
}
