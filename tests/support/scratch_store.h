/* A registry on a temporary directory, as a fixture for the tests of the store. */
#pragma once

#include "store/registry.h"

extern struct registry *store;

void store_set_up(void);
void store_tear_down(void);

/* Another registry on the same directory, as a replica or a restart has. 0 is no limit. */
struct registry *store_open(size_t max_models, size_t memory);

/* The path of a file in the directory, good until the next call. */
const char *store_path(const char *file);
/* How many files have names that start with `prefix`. */
size_t store_count_files(const char *prefix);

/* Commits a sample_model(). Returns ERROR_NONE, or why that failed. */
enum error_kind store_put(struct registry *registry, const char *name, double mark, bool persist);

/* The mark of the named model, or the negated kind of the error. */
double store_mark(struct registry *registry, const char *name);
