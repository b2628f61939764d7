/* Writes a fit's rows on another thread while the device works, so that its commit has little left to write.
 * Every call accepts NULL, which means that the commit will write it all. One thread at a time. */
#pragma once

#include "store/disk.h"

struct write_ahead *write_ahead_start(const struct directory *directory, const struct model_rows *rows);
/* The rows' arrays must stay as they are until this returns. */
void write_ahead_wait(struct write_ahead *ahead);
/* Hands over what was written. */
struct model_write write_ahead_take(struct write_ahead *ahead);
void write_ahead_free(struct write_ahead *ahead);
