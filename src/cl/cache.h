/* What is kept on disk from one start to the next. */
#pragma once

#include "cl/find.h"

/* A device's measured rates, in a file under gprd in the user's cache directory. Failing to write it only
 * means measuring again. */
bool cache_read_rates(const struct dev_candidate *device, double rates[DEV_INSTRUCTION_COUNT]);
void cache_write_rates(const struct dev_candidate *device, const double rates[DEV_INSTRUCTION_COUNT]);

/* Fails with ERROR_NO_ROOM unless PoCL's cache has room for this many builds. */
bool cache_check_pocl_room(size_t builds, struct error *err);
