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

/* False, with the 404, for what cannot be a name. */
bool registry_may_have(const char *name, struct error *err);

/* A reference to the current version, loaded if need be. */
struct model *registry_find(struct registry *registry, const char *name, struct error *err);

/* Whether a model of this name would be within `max_models` now, so that a fit can be refused before it runs.
 * A commit checks again. */
bool registry_has_room(struct registry *registry, const char *name, struct error *err);

/* For order.h, write_ahead.h and job_files.h. */
const struct directory *registry_directory(const struct registry *registry);

/* All but the model may be NULL. */
struct commit {
    struct model *model;
    const struct model *parent;  /* that it was appended to */
    const struct ticket *ticket; /* without one, the change counts as accepted at this moment */
    struct write_ahead *rows;
};

enum commit_result {
    COMMIT_DONE,
    COMMIT_STALE,      /* the parent is no longer current */
    COMMIT_SUPERSEDED, /* by a change that was accepted later; `err` says so */
    COMMIT_FAILED,
};

/* Makes the model the current version of its name, durably first if it persists; the registry takes its own
 * reference. A model that does not persist removes the stored one that it replaces. */
enum commit_result registry_commit(struct registry *registry, struct commit commit, struct error *err);
bool registry_delete(struct registry *registry, const char *name, struct error *err);

/* A new array with an entry for each model, by name: "model", "n", "d", "method" and "persist", or for a
 * damaged file "model" and "error". */
json_t *registry_list(struct registry *registry, struct error *err);

struct registry_counts {
    size_t loaded, loaded_bytes;
};

struct registry_counts registry_count(struct registry *registry);
