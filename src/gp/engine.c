/* The engine, and its cache of models' posteriors, least recently used out first. */
#include "base/util.h"
#include "gp/cache.h"
#include "gp/solver/registry.h"
#include "linalg/device.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CACHED = 1024 };

struct gp_engine {
    struct dev_device *device;
    atomic_size_t calls; /* under way, paused ones included */
    pthread_mutex_t lock;
    struct cached_model *newest, *oldest;
    size_t cached;
    struct gp_engine_counts counts;
};

static void unlink_model(struct gp_engine *engine, struct cached_model *cached) {
    *(cached->newer ? &cached->newer->older : &engine->newest) = cached->older;
    *(cached->older ? &cached->older->newer : &engine->oldest) = cached->newer;
    engine->cached--;
}

static void link_model(struct gp_engine *engine, struct cached_model *cached) {
    cached->newer = NULL;
    cached->older = engine->newest;
    *(engine->newest ? &engine->newest->newer : &engine->oldest) = cached;
    engine->newest = cached;
    engine->cached++;
}

/* With the lock held, so that the model cannot be freed while its posterior closes. */
static void drop(struct gp_engine *engine, struct cached_model *cached) {
    unlink_model(engine, cached);
    gp_posterior_close(cached->posterior);
    cached->posterior = NULL;
}

static bool evict(void *context) {
    struct gp_engine *engine = context;
    pthread_mutex_lock(&engine->lock);
    struct cached_model *victim = engine->oldest;
    while (victim && victim->pins)
        victim = victim->newer;
    if (victim) {
        drop(engine, victim);
        engine->counts.evictions++;
    }
    pthread_mutex_unlock(&engine->lock);
    return victim != NULL;
}

struct gp_engine *gp_engine_open(const struct dev_options *options, struct error *err) {
    struct gp_engine *engine = malloc(sizeof *engine);
    if (!engine) {
        (void)fail_memory(err);
        return NULL;
    }
    *engine = (struct gp_engine){.device = linalg_open(options, err), .lock = PTHREAD_MUTEX_INITIALIZER};
    struct gp_workload usual = {.spec = &(struct gp_spec){.d = 1}, .differentiates = true};
    if (!engine->device || !gp_solver_kinds[GP_SUBSET_SOLVER]->prepare(engine->device, &usual, err)) {
        gp_engine_close(engine);
        return NULL;
    }
    dev_set_evictor(engine->device, evict, engine);
    return engine;
}

void gp_engine_close(struct gp_engine *engine) {
    if (engine)
        linalg_close(engine->device);
    free(engine);
}

struct dev_device *gp_engine_device(const struct gp_engine *engine) {
    return engine->device;
}

size_t gp_engine_exact_limit(const struct gp_engine *engine) {
    return gp_exact_limit(engine->device);
}

struct gp_engine_counts gp_engine_count(struct gp_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    struct gp_engine_counts counts = engine->counts;
    pthread_mutex_unlock(&engine->lock);
    return counts;
}

struct gp_call gp_call_begin(struct gp_engine *engine, bool (*pause)(void *context), void *context) {
    return (struct gp_call){
        engine, {.device = engine->device, .pause = pause, .context = context}, {.best_likelihood = NAN}};
}

void gp_enter(struct gp_call *call) {
    call->engine->calls++;
}

bool gp_leave(struct gp_call *call) {
    struct error *error = &call->run.error;
    if (--call->engine->calls == 0 && error->kind == ERROR_BUSY && strcmp(error->code, "device_memory") == 0)
        error->kind = ERROR_TOO_LARGE;
    return dev_ok(&call->run);
}

/* With the lock held. */
static struct gp_posterior *pin(struct gp_engine *engine, struct cached_model *cached) {
    if (cached->posterior) {
        cached->pins++;
        unlink_model(engine, cached);
        link_model(engine, cached);
    }
    return cached->posterior;
}

struct gp_posterior *gp_pin_cached(struct gp_model *model) {
    struct cached_model *cached = (struct cached_model *)model;
    struct gp_engine *engine = cached->engine;
    if (!engine)
        return NULL;
    pthread_mutex_lock(&engine->lock);
    struct gp_posterior *posterior = pin(engine, cached);
    pthread_mutex_unlock(&engine->lock);
    return posterior;
}

bool gp_is_cached(struct gp_engine *engine, const struct gp_model *model) {
    pthread_mutex_lock(&engine->lock);
    bool cached = ((const struct cached_model *)model)->posterior != NULL;
    pthread_mutex_unlock(&engine->lock);
    return cached;
}

void gp_unpin(struct gp_model *model) {
    struct cached_model *cached = (struct cached_model *)model;
    struct gp_engine *engine = cached->engine;
    pthread_mutex_lock(&engine->lock);
    cached->pins--;
    pthread_mutex_unlock(&engine->lock);
}

struct gp_posterior *gp_cache(struct gp_engine *engine, struct gp_model *model,
                              struct gp_posterior *posterior) {
    struct cached_model *cached = (struct cached_model *)model;
    pthread_mutex_lock(&engine->lock);
    cached->engine = engine;
    if (cached->posterior) {
        gp_posterior_close(posterior);
    } else {
        cached->posterior = posterior;
        link_model(engine, cached);
    }
    posterior = pin(engine, cached);
    bool full = engine->cached > MAX_CACHED;
    pthread_mutex_unlock(&engine->lock);
    if (full)
        evict(engine);
    return posterior;
}

void gp_uncache(struct gp_model *model) {
    struct cached_model *cached = (struct cached_model *)model;
    struct gp_engine *engine = cached->engine;
    if (!engine)
        return;
    pthread_mutex_lock(&engine->lock);
    if (cached->posterior)
        drop(engine, cached);
    pthread_mutex_unlock(&engine->lock);
}

void gp_count_rebuild(struct gp_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    engine->counts.rebuilds++;
    pthread_mutex_unlock(&engine->lock);
}
