/* A prediction as a table: each point's inputs, then its results. Any thread. */
#pragma once

#include "server/format/results.h"

/* One cell, which a spreadsheet will take as text. */
void csv_write_text(struct buffer *out, const char *text);

void csv_write_results(struct buffer *out, const struct predict_request *request,
                       const struct results *results);
