#include "store/cache.h"

#include "base/util.h"
#include "store/disk.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <zlib.h>

enum { BUCKETS = 1 << 14 };

struct cache_entry {
    char name[MODEL_NAME_SIZE];
    struct model_stamp stamp;
    struct model *model; /* or NULL, and then there is a reason */
    struct error reason;
    size_t bytes;
    size_t reserved; /* of `unstored_bytes`, while it is prepared */
    LIST_ENTRY(cache_entry) in_bucket;
    TAILQ_ENTRY(cache_entry) in_queue;
};

LIST_HEAD(bucket, cache_entry);
TAILQ_HEAD(queue, cache_entry);

struct cache {
    pthread_mutex_t mutex;
    size_t budget, unstored_bytes;
    struct cache_counts counts;
    struct queue stored, unstored; /* the least recently used first */
    struct bucket buckets[BUCKETS];
};

struct cache *cache_new(size_t budget) {
    struct cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return NULL;
    pthread_mutex_init(&cache->mutex, NULL);
    cache->budget = budget;
    TAILQ_INIT(&cache->stored);
    TAILQ_INIT(&cache->unstored);
    return cache;
}

static void free_entry(struct cache_entry *entry) {
    model_release(entry->model);
    free(entry);
}

static void free_queue(struct queue *queue) {
    for (struct cache_entry *entry = TAILQ_FIRST(queue), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, in_queue);
        free_entry(entry);
    }
}

void cache_free(struct cache *cache) {
    if (!cache)
        return;
    free_queue(&cache->stored);
    free_queue(&cache->unstored);
    pthread_mutex_destroy(&cache->mutex);
    free(cache);
}

static bool is_unstored(const struct cache_entry *entry) {
    return entry->model && !entry->model->persist;
}

static struct queue *queue_of(struct cache *cache, const struct cache_entry *entry) {
    return is_unstored(entry) ? &cache->unstored : &cache->stored;
}

static struct bucket *bucket_of(struct cache *cache, const char *name) {
    return &cache->buckets[crc32_z(0, (const Bytef *)name, strlen(name)) % BUCKETS];
}

static struct cache_entry *entry_of(struct cache *cache, const char *name) {
    struct cache_entry *entry = LIST_FIRST(bucket_of(cache, name));
    while (entry && strcmp(entry->name, name) != 0)
        entry = LIST_NEXT(entry, in_bucket);
    return entry;
}

/* Moves an entry, if any, to `dropped`, which is freed once the mutex is released: freeing a model can take
 * milliseconds. */
static void drop(struct cache *cache, struct cache_entry *entry, struct queue *dropped) {
    if (!entry)
        return;
    LIST_REMOVE(entry, in_bucket);
    TAILQ_REMOVE(queue_of(cache, entry), entry, in_queue);
    TAILQ_INSERT_TAIL(dropped, entry, in_queue);
    cache->counts.models -= entry->model != NULL;
    cache->counts.bytes -= entry->bytes;
    cache->counts.unstored -= is_unstored(entry);
    cache->unstored_bytes -= is_unstored(entry) ? entry->bytes : 0;
}

struct model *cache_find(struct cache *cache, const char *name, const struct model_stamp *stamp) {
    struct model *model = NULL;
    pthread_mutex_lock(&cache->mutex);
    struct cache_entry *entry = entry_of(cache, name);
    if (entry && entry->model && stamps_equal(&entry->stamp, stamp)) {
        TAILQ_REMOVE(queue_of(cache, entry), entry, in_queue);
        TAILQ_INSERT_TAIL(queue_of(cache, entry), entry, in_queue);
        model = model_retain(entry->model);
    }
    pthread_mutex_unlock(&cache->mutex);
    return model;
}

bool cache_knows_damage(struct cache *cache, const char *name, const struct model_stamp *stamp,
                        struct error *reason) {
    pthread_mutex_lock(&cache->mutex);
    const struct cache_entry *entry = entry_of(cache, name);
    bool known = entry && !entry->model && stamps_equal(&entry->stamp, stamp);
    if (known)
        *reason = entry->reason;
    pthread_mutex_unlock(&cache->mutex);
    return known;
}

static struct cache_entry *new_entry(const char *name) {
    struct cache_entry *entry = calloc(1, sizeof *entry);
    if (entry) {
        snprintf(entry->name, sizeof entry->name, "%s", name);
        entry->bytes = sizeof *entry;
    }
    return entry;
}

static bool reserve(struct cache *cache, struct cache_entry *entry, struct error *err) {
    pthread_mutex_lock(&cache->mutex);
    const struct cache_entry *old = entry_of(cache, entry->name);
    size_t more = entry->bytes - (old && is_unstored(old) ? min_size(old->bytes, entry->bytes) : 0);
    bool fits = cache->unstored_bytes + more <= cache->budget;
    entry->reserved = fits ? more : 0;
    cache->unstored_bytes += entry->reserved;
    pthread_mutex_unlock(&cache->mutex);
    return fits || fail(err, ERROR_TOO_LARGE, "model_memory_full", "persist",
                        "models that do not persist may hold %zu bytes together; delete some, let this one "
                        "persist, or raise --model-memory",
                        cache->budget);
}

struct cache_entry *cache_prepare(struct cache *cache, struct model *model, struct error *err) {
    struct cache_entry *entry = new_entry(model->name);
    if (!entry) {
        (void)fail_memory(err);
        return NULL;
    }
    entry->model = model_retain(model);
    entry->bytes += model_bytes(model) + model_cache_bytes(model);
    if (model->persist || reserve(cache, entry, err))
        return entry;
    free_entry(entry);
    return NULL;
}

/* The newest stored model stays even when it is over the budget alone, or each use would rebuild it. */
void cache_publish(struct cache *cache, struct cache_entry *entry) {
    struct queue dropped = TAILQ_HEAD_INITIALIZER(dropped);
    if (entry->model)
        entry->stamp = entry->model->stamp;
    pthread_mutex_lock(&cache->mutex);
    drop(cache, entry_of(cache, entry->name), &dropped);
    cache->counts.models += entry->model != NULL;
    cache->counts.bytes += entry->bytes;
    cache->counts.unstored += is_unstored(entry);
    cache->unstored_bytes += is_unstored(entry) ? entry->bytes - entry->reserved : 0;
    while (cache->counts.bytes > cache->budget && !TAILQ_EMPTY(&cache->stored))
        drop(cache, TAILQ_FIRST(&cache->stored), &dropped);
    LIST_INSERT_HEAD(bucket_of(cache, entry->name), entry, in_bucket);
    TAILQ_INSERT_TAIL(queue_of(cache, entry), entry, in_queue);
    pthread_mutex_unlock(&cache->mutex);
    free_queue(&dropped);
}

void cache_abandon(struct cache *cache, struct cache_entry *entry) {
    pthread_mutex_lock(&cache->mutex);
    cache->unstored_bytes -= entry->reserved;
    pthread_mutex_unlock(&cache->mutex);
    free_entry(entry);
}

void cache_note_damage(struct cache *cache, const char *name, const struct model_stamp *stamp,
                       const struct error *reason) {
    struct cache_entry *entry = new_entry(name);
    if (!entry)
        return;
    entry->stamp = *stamp;
    entry->reason = *reason;
    cache_publish(cache, entry);
}

void cache_remove(struct cache *cache, const char *name) {
    struct queue dropped = TAILQ_HEAD_INITIALIZER(dropped);
    pthread_mutex_lock(&cache->mutex);
    drop(cache, entry_of(cache, name), &dropped);
    pthread_mutex_unlock(&cache->mutex);
    free_queue(&dropped);
}

struct cache_counts cache_count(struct cache *cache) {
    pthread_mutex_lock(&cache->mutex);
    struct cache_counts counts = cache->counts;
    pthread_mutex_unlock(&cache->mutex);
    return counts;
}

bool cache_visit_unstored(struct cache *cache, bool (*visit)(void *context, const struct model *model),
                          void *context) {
    bool ok = true;
    pthread_mutex_lock(&cache->mutex);
    for (struct cache_entry *at = TAILQ_FIRST(&cache->unstored); ok && at; at = TAILQ_NEXT(at, in_queue))
        ok = visit(context, at->model);
    pthread_mutex_unlock(&cache->mutex);
    return ok;
}
