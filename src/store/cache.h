/* What this process holds in memory, by name: models, and the reasons why files would not load. Whatever the
 * disk can give again is dropped, least recently used first, to stay within a budget. Any thread. */
#pragma once

#include "model/model.h"

struct cache;

struct cache *cache_new(size_t budget);
void cache_free(struct cache *cache);

/* A reference to the name's version that has `stamp`, or NULL. */
struct model *cache_find(struct cache *cache, const char *name, const struct model_stamp *stamp);
bool cache_knows_damage(struct cache *cache, const char *name, const struct model_stamp *stamp,
                        struct error *reason);

/* The calls that change a name's entry are made under that name's lock on the disk. */

/* An entry is prepared first, so that nothing can fail after the disk has changed. A model that does not
 * persist must fit in the budget beside the others of its kind, and holds its share from here on. */
struct cache_entry *cache_prepare(struct cache *cache, struct model *model, struct error *err);
void cache_publish(struct cache *cache, struct cache_entry *entry);
void cache_abandon(struct cache *cache, struct cache_entry *entry);

/* Best effort. */
void cache_note_damage(struct cache *cache, const char *name, const struct model_stamp *stamp,
                       const struct error *reason);
void cache_remove(struct cache *cache, const char *name);

struct cache_counts {
    size_t models, bytes;
    size_t unstored; /* models that do not persist */
};

struct cache_counts cache_count(struct cache *cache);

/* Visits the models that do not persist, with the cache locked. */
bool cache_visit_unstored(struct cache *cache, bool (*visit)(void *context, const struct model *model),
                          void *context);
