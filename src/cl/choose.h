/* Choosing among the devices by their measured FP64 rates. */
#pragma once

#include "cl/open.h"

/* Opens a candidate, whose rates are known, or fails. It may add to `notice` with dev_note(). */
typedef struct dev_device *dev_opener(const struct dev_candidate *candidate, enum dev_path path, char *notice,
                                      struct error *err);

/* Tries the devices that `options` allows, fastest first, until one opens. Its notice says which were passed
 * over, and why. Block signals first: PoCL starts threads and replaces handlers. */
struct dev_device *dev_open_best(const struct dev_options *options, dev_opener *open, struct error *err);

/* Adds a remark to a notice of DEV_NOTICE_BYTES, as far as it fits. */
void dev_note(char *notice, const char *format, ...) __attribute__((format(printf, 2, 3)));
