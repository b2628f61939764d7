/* Reads a JSON list that holds text, booleans or records as a sheet. Any thread. */
#pragma once

#include "table/json/array.h"
#include "table/sheet.h"

/* A null is an empty cell, as is a field that a record lacks. The fields of records name the columns. */
bool cells_read(const struct array_source *source, const json_t *value, const char *path, struct sheet *out,
                struct error *err);
