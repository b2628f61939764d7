/* The fields of a request that hold its rows, or say how to read them. */
#pragma once

#include "table/json/field_set.h"

enum decimal_mark { DECIMAL_POINT, DECIMAL_COMMA, DECIMAL_MARKS };

/* What is left out is zero. The pointers lead into the request's fields. */
struct table_options {
    const json_t *parts[PARTS]; /* each part's values, or the columns that hold them */
    const json_t *noise_column, *categories, *keep;
    const char *missing, *date_format;
    bool header, header_given;
    size_t skip;
    char delimiter;
    enum decimal_mark decimal;
    bool decimal_given;
};

/* Each fills a struct table_options. */
extern const struct field_set fit_table_fields, append_table_fields, predict_table_fields;
