/* The fields of a request that hold its rows, or say how to read them. */
#pragma once

#include "table/json/field_set.h"

enum decimal_mark { DECIMAL_POINT, DECIMAL_COMMA, DECIMAL_MARKS };

/* What is left out is zero. The pointers lead into the request's fields. */
struct table_options {
    const json_t *x, *y, *noise_column;
    const char *missing, *date_format;
    bool header, header_given;
    size_t skip;
    char delimiter;
    enum decimal_mark decimal;
    bool decimal_given;
};

/* Each fills a struct table_options: for any rows, and for rows with targets. */
extern const struct field_set point_fields, training_fields;
