/* The versioned, checksummed bytes of a stored model. Any thread. */
#pragma once

#include "server/model.h"

/* Bytes for free(). */
char *model_file_encode(const struct model *model, size_t *size, struct error *err);

/* Trusts nothing in `bytes`. The model is called `name` and persists. */
struct model *model_file_decode(const char *bytes, size_t size, const char *name, struct error *err);
