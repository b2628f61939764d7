/* Which columns of a sheet are in use, and for what. Any thread. */
#pragma once

#include "table/choose.h"
#include "table/reading.h"
#include "table/sheet.h"

static inline struct column_names sheet_columns(const struct sheet *sheet) {
    return (struct column_names){sheet->names, sheet->width, "column"};
}

/* Why a column that nobody asked to leave out is not in use. */
enum role { ROLE_DATA, ROLE_IDENTIFIER, ROLE_REMARK, ROLE_ERROR_BAR, ROLE_CONSTANT, ROLE_EMPTY, ROLES };

struct column_use {
    bool taken;
    enum table_part part; /* if taken */
    enum role role;       /* if not */
    bool is_coded;        /* its numbers are the levels of a category */
};

/* Start it by choice_begin(), and clear it whether or not that succeeds. */
struct choice {
    const struct reading *reading;
    const struct sheet *sheet;
    struct column_use *uses; /* for each column */
    size_t *lists[PARTS], counts[PARTS];
};

/* Takes the columns that the request names. */
bool choice_begin(struct choice *choice, const struct reading *reading, const struct sheet *sheet);
bool choice_add(struct choice *choice, enum table_part part, size_t column);
void choice_clear(struct choice *choice);

/* For messages: its name in quotes, or its index; and the same as a request would give it. */
struct phrase column_label(const struct sheet *sheet, size_t column);
struct phrase column_option(const struct sheet *sheet, size_t column);
