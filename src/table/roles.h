/* What each column of a new table is for. The fit, /columns and the web page all go by this. Any thread. */
#pragma once

#include "table/choice.h"

struct role_kind {
    const char *name, *reason;
};

extern const struct role_kind role_kinds[ROLES];

/* Chooses the target and the inputs where the request has not, and gives a role to each column left out. */
bool roles_choose(struct choice *choice);
/* Its second half. */
bool roles_choose_inputs(struct choice *choice);

/* Whether the first column labels the rows, by its name and its values. */
bool roles_find_row_labels(const struct choice *choice, bool *labels);

/* Whether a column is not taken, and has a name or a value. */
bool is_free_column(const struct choice *choice, size_t column);
