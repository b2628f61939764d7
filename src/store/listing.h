/* The list of models, from their files' headers alone. Any thread. */
#pragma once

#include "store/cache.h"
#include "store/disk.h"

#include <jansson.h>

json_t *list_models(const struct directory *directory, struct cache *cache, struct error *err);

/* Rewords a complaint about a file's bytes as one about the stored model of that name. */
void blame_stored_file(const char *name, struct error *err);
