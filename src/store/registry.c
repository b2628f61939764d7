/* The disk is the truth, and the cache holds what was last seen of it. A cached model is current while its
 * stamp is the file's; one that does not persist has the stamp of no file, so the same test serves it. */
#include "store/registry.h"

#include "base/util.h"
#include "store/listing.h"

#include <pthread.h>
#include <stdlib.h>

/* The count of models misses what other replicas do until it is taken again, which is as often as this share
 * of the time allows. */
static const double CENSUS_SHARE = 1e-3;

/* With fewer, writing ahead saves no more than its thread costs. */
enum { AHEAD_NUMBERS = 1 << 15 };

struct registry {
    struct disk disk;
    struct cache *cache;
    size_t max_models;

    pthread_mutex_t mutex; /* of the census */
    size_t models;         /* at the last count, with this process's changes since */
    size_t arriving;       /* new names in the middle of a commit */
    double recount_at;
};

static bool count_one(void *count, const char *name, struct error *err) {
    (void)name, (void)err;
    ++*(size_t *)count;
    return true;
}

static bool take_census(struct registry *registry, struct error *err) {
    double started = clock_seconds();
    size_t count = cache_count(registry->cache).unstored;
    if (!disk_scan(&registry->disk, count_one, &count, err))
        return false;
    registry->models = count;
    registry->recount_at = started + (clock_seconds() - started) / CENSUS_SHARE;
    return true;
}

/* A refusal always rests on a fresh count. With `hold`, the place is kept until settle(). */
static bool admit(struct registry *registry, bool hold, struct error *err) {
    pthread_mutex_lock(&registry->mutex);
    bool sure = registry->models + registry->arriving < registry->max_models &&
                clock_seconds() < registry->recount_at;
    bool ok = (sure || take_census(registry, err)) &&
              (registry->models + registry->arriving < registry->max_models ||
               fail(err, ERROR_TOO_LARGE, "too_many_models", "model",
                    "the limit is %zu models; delete some, or raise --max-models", registry->max_models));
    registry->arriving += ok && hold;
    pthread_mutex_unlock(&registry->mutex);
    return ok;
}

static void settle(struct registry *registry, bool arrived) {
    pthread_mutex_lock(&registry->mutex);
    registry->arriving--;
    registry->models += arrived;
    pthread_mutex_unlock(&registry->mutex);
}

struct registry *registry_open(const struct registry_options *options, struct error *err) {
    struct disk disk;
    if (!disk_open(&disk, options->directory, err))
        return NULL;
    struct registry *registry = calloc(1, sizeof *registry);
    if (!registry) {
        disk_close(&disk);
        (void)fail_memory(err);
        return NULL;
    }
    registry->disk = disk;
    registry->max_models = options->max_models;
    pthread_mutex_init(&registry->mutex, NULL);
    if (((registry->cache = cache_new(options->memory)) || fail_memory(err)) && take_census(registry, err))
        return registry;
    registry_close(registry);
    return NULL;
}

void registry_close(struct registry *registry) {
    if (!registry)
        return;
    cache_free(registry->cache);
    disk_close(&registry->disk);
    pthread_mutex_destroy(&registry->mutex);
    free(registry);
}

static struct model *load(struct registry *registry, const char *name, struct error *err) {
    struct model_stamp stamp;
    char *bytes = disk_read(&registry->disk, name, SIZE_MAX, &stamp, err);
    if (!bytes)
        return NULL;
    struct model *model = model_file_decode(bytes, stamp.size, name, err);
    free(bytes);
    if (model) {
        model->stamp = stamp;
        struct cache_entry *entry = cache_prepare(registry->cache, model, err);
        if (entry)
            cache_publish(registry->cache, entry);
    } else if (err->kind == ERROR_INVALID) {
        blame_stored_file(name, err);
        cache_note_damage(registry->cache, name, &stamp, err);
    }
    return model;
}

/* Under the name's lock, so that many requests load a model once, and none overtakes a commit. */
static struct model *refresh(struct registry *registry, const char *name, struct error *err) {
    struct model_stamp stamp;
    if (!disk_stamp(&registry->disk, name, &stamp, err))
        return NULL;
    struct model *model = cache_find(registry->cache, name, &stamp);
    if (model || cache_knows_damage(registry->cache, name, &stamp, err))
        return model;
    cache_remove(registry->cache, name);
    return load(registry, name, err);
}

static bool may_exist(const char *name, struct error *err) {
    return model_name_is_valid(name) || fail_unknown_model(name, err);
}

struct model *registry_find(struct registry *registry, const char *name, struct error *err) {
    struct model_stamp stamp;
    if (!may_exist(name, err) || !disk_stamp(&registry->disk, name, &stamp, err))
        return NULL;
    struct model *model = cache_find(registry->cache, name, &stamp);
    int lock = model ? -1 : disk_lock(&registry->disk, name, err);
    if (lock >= 0) {
        model = refresh(registry, name, err);
        disk_unlock(lock);
    }
    return model;
}

/* What a name stands for at one moment. */
struct version {
    struct model_stamp stamp;
    const struct model *unstored; /* only to compare with */
};

static bool version_of(struct registry *registry, const char *name, struct version *version,
                       struct error *err) {
    if (!disk_stamp(&registry->disk, name, &version->stamp, err))
        return false;
    struct model *unstored =
        stamp_exists(&version->stamp) ? NULL : cache_find(registry->cache, name, &version->stamp);
    version->unstored = unstored;
    model_release(unstored);
    return true;
}

static bool version_exists(const struct version *version) {
    return version->unstored || stamp_exists(&version->stamp);
}

static bool version_is(const struct version *version, const struct model *model) {
    return model->persist ? stamps_equal(&version->stamp, &model->stamp) : version->unstored == model;
}

bool registry_has_room(struct registry *registry, const char *name, struct error *err) {
    struct version version;
    return model_name_check(name, err) && version_of(registry, name, &version, err) &&
           (version_exists(&version) || admit(registry, false, err));
}

static bool replace(struct registry *registry, const struct version *old, struct model *model,
                    struct draft *draft, struct error *err) {
    model->stamp = draft->stamp;
    struct cache_entry *entry = cache_prepare(registry->cache, model, err);
    if (!entry)
        return false;
    bool ok = model->persist ? disk_install(&registry->disk, draft, model->name, err)
                             : !stamp_exists(&old->stamp) || disk_remove(&registry->disk, model->name, err);
    if (ok)
        cache_publish(registry->cache, entry);
    else
        cache_abandon(registry->cache, entry);
    return ok;
}

static enum commit_result commit_locked(struct registry *registry, struct model *model,
                                        const struct model *parent, struct draft *draft, struct error *err) {
    struct version old;
    if (!version_of(registry, model->name, &old, err))
        return COMMIT_FAILED;
    if (parent && !version_is(&old, parent))
        return COMMIT_STALE;
    bool is_new = !version_exists(&old);
    if (is_new && !admit(registry, true, err))
        return COMMIT_FAILED;
    bool ok = replace(registry, &old, model, draft, err);
    if (is_new)
        settle(registry, ok);
    return ok ? COMMIT_DONE : COMMIT_FAILED;
}

/* The long write comes before the lock, which then covers only a rename and the directory's fsync. */
static enum commit_result commit(struct registry *registry, struct model *model, const struct model *parent,
                                 struct draft *draft, struct error *err) {
    enum commit_result result = COMMIT_FAILED;
    bool ready = model_name_check(model->name, err) &&
                 (!model->persist || disk_write(&registry->disk, model, draft, err));
    int lock = ready ? disk_lock(&registry->disk, model->name, err) : -1;
    if (lock >= 0) {
        result = commit_locked(registry, model, parent, draft, err);
        disk_unlock(lock);
    }
    disk_discard(&registry->disk, draft);
    return result;
}

enum commit_result registry_commit(struct registry *registry, struct model *model, const struct model *parent,
                                   struct error *err) {
    return commit(registry, model, parent, &NO_DRAFT, err);
}

struct head_start {
    struct registry *registry;
    struct gp_data data;
    struct draft draft;
    pthread_t thread;
    bool joined;
};

static void *write_ahead(void *context) {
    struct head_start *start = context;
    disk_write_ahead(&start->registry->disk, &start->data, &start->draft);
    return NULL;
}

struct head_start *registry_start_ahead(struct registry *registry, const struct gp_data *data) {
    struct head_start *start = data->n * (data->d + data->p) >= AHEAD_NUMBERS ? malloc(sizeof *start) : NULL;
    if (!start)
        return NULL;
    *start = (struct head_start){.registry = registry, .data = *data, .draft = NO_DRAFT};
    if (pthread_create(&start->thread, NULL, write_ahead, start) == 0)
        return start;
    free(start);
    return NULL;
}

void head_start_wait(struct head_start *start) {
    if (start && !start->joined)
        start->joined = pthread_join(start->thread, NULL) == 0;
}

bool registry_commit_fit(struct registry *registry, struct model *model, struct head_start *start,
                         struct error *err) {
    head_start_wait(start);
    return commit(registry, model, NULL, start ? &start->draft : &NO_DRAFT, err) == COMMIT_DONE;
}

void head_start_free(struct head_start *start) {
    head_start_wait(start);
    if (start)
        disk_discard(&start->registry->disk, &start->draft);
    free(start);
}

bool registry_delete(struct registry *registry, const char *name, struct error *err) {
    int lock = may_exist(name, err) ? disk_lock(&registry->disk, name, err) : -1;
    if (lock < 0)
        return false;
    struct version old;
    bool ok = version_of(registry, name, &old, err) &&
              (version_exists(&old) || fail_unknown_model(name, err)) &&
              (old.unstored || disk_remove(&registry->disk, name, err));
    if (ok || err->kind == ERROR_NOT_FOUND)
        cache_remove(registry->cache, name);
    disk_unlock(lock);
    return ok;
}

json_t *registry_list(struct registry *registry, struct error *err) {
    return list_models(&registry->disk, registry->cache, err);
}

struct registry_counts registry_count(struct registry *registry) {
    struct cache_counts counts = cache_count(registry->cache);
    return (struct registry_counts){.loaded = counts.models, .loaded_bytes = counts.bytes};
}
