/* Matches the columns of a later table to those of a model. Any thread. */
#pragma once

#include "table/choice.h"

/* Chooses what the request has not. */
bool match_columns(struct choice *choice);
