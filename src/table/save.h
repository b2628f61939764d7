/* A model's columns as tagged fields. Any thread. */
#pragma once

#include "base/codec.h"
#include "table/columns.h"

/* In either direction. To read, set d and p in columns that are otherwise zeros, and clear them in any case.
 */
void columns_fields(struct codec *codec, const char *tag, struct columns *columns);
