/* Notes in a request's rows how they were read, for a model to keep or an answer to repeat. Any thread. */
#pragma once

#include "table/choice.h"
#include "table/rows.h"

/* The chosen columns' names and positions, those that were left out, and those to `keep`. */
bool record_choice(const struct choice *choice, struct rows *rows);

/* What the values turned out to be, and the options that later tables inherit. */
bool record_values(const struct reading *reading, struct rows *rows);
