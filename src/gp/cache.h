/* The engine's cache of posteriors, for the files that make and use models. */
#pragma once

#include "gp/model.h"
#include "gp/posterior.h"

#include <stdatomic.h>

/* What gp_model_new() makes. */
struct cached_model {
    struct gp_model model;
    _Atomic(struct gp_engine *) engine; /* set with the first posterior */

    /* Guarded by the engine's lock. */
    struct gp_posterior *posterior;
    size_t pins;
    struct cached_model *newer, *older;
};

/* The model's posterior, safe from eviction until gp_unpin(); NULL when it is not cached. */
struct gp_posterior *gp_pin_cached(struct gp_model *model);
void gp_unpin(struct gp_model *model);
/* Any thread. */
bool gp_is_cached(struct gp_engine *engine, const struct gp_model *model);

/* Gives the model a posterior to cache, pinned, unless it has one by now. Returns the one it has. */
struct gp_posterior *gp_cache(struct gp_engine *engine, struct gp_model *model,
                              struct gp_posterior *posterior);
/* Any thread. */
void gp_uncache(struct gp_model *model);
void gp_count_rebuild(struct gp_engine *engine);
