/* Reads the trials of a study, from records or a text table. Any thread. */
#pragma once

#include "server/format/suggest/request.h"

/* Once the request has its space, goal and constraints. */
bool trials_read(const struct request_body *body, struct suggest_request *request, struct error *err);

/* A cell of the trials as a number, with a decimal comma where commas do not separate the cells. */
bool trials_number(const struct sheet *sheet, const char *cell, double *value);
