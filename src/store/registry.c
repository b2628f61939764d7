/* The disk is the truth, and the cache holds what was last seen of it. A cached model is current while its
 * stamp is the file's; one that does not persist has the stamp of no file, so the same test serves it. */
#include "store/registry.h"

#include "base/util.h"
#include "store/listing.h"
#include "store/order.h"
#include "store/write_ahead.h"

#include <pthread.h>
#include <stdlib.h>

/* The count of models misses what other replicas do until it is taken again, which is as often as this share
 * of the time allows. */
static const double CENSUS_SHARE = 1e-3;

struct registry {
    struct directory directory;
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
    if (!disk_scan(&registry->directory, count_one, &count, err))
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
    struct directory directory;
    if (!directory_open(&directory, options->directory, err))
        return NULL;
    struct registry *registry = calloc(1, sizeof *registry);
    if (!registry) {
        directory_close(&directory);
        (void)fail_memory(err);
        return NULL;
    }
    registry->directory = directory;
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
    directory_close(&registry->directory);
    pthread_mutex_destroy(&registry->mutex);
    free(registry);
}

const struct directory *registry_directory(const struct registry *registry) {
    return &registry->directory;
}

static struct model *load(struct registry *registry, const char *name, struct error *err) {
    struct model_stamp stamp;
    char *bytes = disk_read(&registry->directory, name, &stamp, err);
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
    if (!disk_stamp(&registry->directory, name, &stamp, err))
        return NULL;
    struct model *model = cache_find(registry->cache, name, &stamp);
    if (model || cache_knows_damage(registry->cache, name, &stamp, err))
        return model;
    cache_remove(registry->cache, name);
    return load(registry, name, err);
}

bool registry_may_have(const char *name, struct error *err) {
    return model_name_is_valid(name) || fail_unknown_model(name, err);
}

struct model *registry_find(struct registry *registry, const char *name, struct error *err) {
    struct model_stamp stamp;
    if (!registry_may_have(name, err) || !disk_stamp(&registry->directory, name, &stamp, err))
        return NULL;
    struct model *model = cache_find(registry->cache, name, &stamp);
    int lock = model ? -1 : lock_name(&registry->directory, name, err);
    if (lock >= 0) {
        model = refresh(registry, name, err);
        locks_close(lock);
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
    if (!disk_stamp(&registry->directory, name, &version->stamp, err))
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
                    struct model_write *write, struct error *err) {
    struct cache_entry *entry = cache_prepare(registry->cache, model, err);
    if (!entry)
        return false;
    const struct directory *directory = &registry->directory;
    bool ok = model->persist ? disk_install(directory, write, model->name, err)
                             : !stamp_exists(&old->stamp) || disk_remove(directory, model->name, err);
    model->stamp = write->stamp;
    if (ok)
        cache_publish(registry->cache, entry);
    else
        cache_abandon(registry->cache, entry);
    return ok;
}

static enum commit_result commit_locked(struct registry *registry, const struct commit *commit,
                                        struct model_write *write, struct error *err) {
    struct model *model = commit->model;
    struct version old;
    if ((commit->ticket && !ticket_is_valid(commit->ticket, err)) ||
        !version_of(registry, model->name, &old, err))
        return err->kind == ERROR_CONFLICT ? COMMIT_SUPERSEDED : COMMIT_FAILED;
    if (commit->parent && !version_is(&old, commit->parent))
        return COMMIT_STALE;
    bool is_new = !version_exists(&old);
    if (is_new && !admit(registry, true, err))
        return COMMIT_FAILED;
    bool ok = replace(registry, &old, model, write, err);
    if (is_new)
        settle(registry, ok);
    ok = ok &&
         (commit->parent || order_supersede(&registry->directory, model->name, commit->ticket, NULL, err));
    return ok ? COMMIT_DONE : COMMIT_FAILED;
}

/* A snapshot is written before the lock, which then covers only a rename or a record, and its fsync. */
enum commit_result registry_commit(struct registry *registry, struct commit commit, struct error *err) {
    const struct directory *directory = &registry->directory;
    struct model *model = commit.model;
    struct model_write write = model->persist ? write_ahead_take(commit.rows) : NO_WRITE;
    enum commit_result result = COMMIT_FAILED;
    bool ready = model_name_check(model->name, err) &&
                 (!model->persist || disk_prepare(directory, model, commit.parent, &write, err));
    int lock = ready ? lock_name(directory, model->name, err) : -1;
    if (lock >= 0)
        result = commit_locked(registry, &commit, &write, err);
    locks_close(lock);
    disk_discard(directory, &write);
    return result;
}

/* A model that a fit has yet to make counts as deleted too. */
bool registry_delete(struct registry *registry, const char *name, struct error *err) {
    const struct directory *directory = &registry->directory;
    int lock = registry_may_have(name, err) ? lock_name(directory, name, err) : -1;
    if (lock < 0)
        return false;
    struct version old;
    bool was_awaited = false;
    bool ok = version_of(registry, name, &old, err) &&
              (!stamp_exists(&old.stamp) || disk_remove(directory, name, err));
    if (ok)
        cache_remove(registry->cache, name);
    ok = ok && order_supersede(directory, name, NULL, &was_awaited, err) &&
         (version_exists(&old) || was_awaited || fail_unknown_model(name, err));
    locks_close(lock);
    return ok;
}

json_t *registry_list(struct registry *registry, struct error *err) {
    return list_models(&registry->directory, registry->cache, err);
}

struct registry_counts registry_count(struct registry *registry) {
    struct cache_counts counts = cache_count(registry->cache);
    return (struct registry_counts){.loaded = counts.models, .loaded_bytes = counts.bytes};
}
