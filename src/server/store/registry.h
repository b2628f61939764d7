/* Models by name: in memory, and behind that one file each in a state directory that replicas may share.
 * Any thread, but these calls can wait for the disk, so never the device's holder. */
#pragma once

#include "server/model.h"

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

enum commit_result { COMMIT_DONE, COMMIT_STALE, COMMIT_FAILED };

/* Makes `model` the current version of its name, durably first if it persists; the registry takes its own
 * reference. With a `parent` (an append), does nothing and says COMMIT_STALE unless that is still current. */
enum commit_result registry_commit(struct registry *registry, struct model *model, const struct model *parent,
                                   struct error *err);
bool registry_delete(struct registry *registry, const char *name, struct error *err);

/* A new array with a short entry for each model, by name, damaged files included. */
json_t *registry_list(struct registry *registry, struct error *err);

struct registry_counts {
    size_t loaded, loaded_bytes;
};

struct registry_counts registry_count(struct registry *registry);
