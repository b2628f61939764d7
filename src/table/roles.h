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

/* Whether a column has neither a name nor a value, and so is only stray separators. */
bool is_blank_column(const struct sheet *sheet, size_t column);
