/* Models by name: in memory, and behind that one file each in a state directory that replicas may share.
 * Any thread, but these calls can wait for the disk, so never the device's holder. */
#pragma once

#include "model/model.h"

#include <jansson.h>

struct registry_options {
    const char *directory; /* created if need be */
    size_t max_models;     /* --max-models */
    size_t memory;         /* --model-memory: host bytes of loaded models; stored ones unload to fit */
};

struct registry;

struct registry *registry_open(const struct registry_options *options, struct error *err);
void registry_close(struct registry *registry);

/* A reference to the current version, loaded if need be. */
struct model *registry_find(struct registry *registry, const char *name, struct error *err);

/* Whether a model of this name would be within `max_models` now, so that a fit can be refused before it runs.
 * A commit checks again. */
bool registry_has_room(struct registry *registry, const char *name, struct error *err);

enum commit_result { COMMIT_DONE, COMMIT_STALE, COMMIT_FAILED };

/* Makes `model` the current version of its name, durably first if it persists; the registry takes its own
 * reference. With a `parent` (an append), does nothing and says COMMIT_STALE unless that is still current.
 * A model that does not persist removes the stored one that it replaces. */
enum commit_result registry_commit(struct registry *registry, struct model *model, const struct model *parent,
                                   struct error *err);
bool registry_delete(struct registry *registry, const char *name, struct error *err);

/* Writes a fit's rows on another thread while the device works, so that its commit has little left to write.
 * NULL, which the calls below accept, means that the commit will write it all. */
struct head_start *registry_start_ahead(struct registry *registry, const struct gp_data *data);
/* The data's arrays must stay as they are until this returns. */
void head_start_wait(struct head_start *start);
/* registry_commit() for a model of that data. */
bool registry_commit_fit(struct registry *registry, struct model *model, struct head_start *start,
                         struct error *err);
void head_start_free(struct head_start *start);

/* A new array with an entry for each model, by name: "model", "n", "d", "method" and "persist", or for a
 * damaged file "model" and "error". */
json_t *registry_list(struct registry *registry, struct error *err);

struct registry_counts {
    size_t loaded, loaded_bytes;
};

struct registry_counts registry_count(struct registry *registry);
