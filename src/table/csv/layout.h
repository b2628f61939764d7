/* Works out from its first rows how a text table is laid out: the delimiter, the header and where the data
 * start. Any thread. */
#pragma once

#include "table/csv/parse.h"
#include "table/reading.h"

/* Start it as zeros, and clear `head` whether or not finding it succeeds. */
struct layout {
    struct grid_source data; /* from the header, or the first row of data */
    struct grid head;        /* the first rows */
    bool has_header;
    size_t header; /* its row in `head` */
};

bool layout_find(struct layout *layout, const struct reading *reading, const char *text);
