/* A prediction's points in the form they were sent in, for an answer to repeat. Any thread. */
#pragma once

#include "server/format/request.h"
#include "table/text/date.h"

struct point_value {
    double number;             /* NaN for a gap */
    const char *label;         /* of a category's level or a group, or NULL */
    char date[DATE_TEXT_SIZE]; /* or time of day; or "" */
};

struct point_value point_input(const struct predict_request *request, size_t row, size_t input);
/* For a model with groups. */
struct point_value point_group(const struct predict_request *request, size_t row);
