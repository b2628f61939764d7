/* Lines to standard error. A thread of its own writes them, so a reader that stalls costs lines, which are
 * counted, and never holds up a request. Any thread. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct logger;

struct logger *logger_open(struct error *err);
/* Gives the last lines a moment to get out. */
void logger_flush(struct logger *logger);
void logger_close(struct logger *logger);

/* Control characters become spaces. Put users' text through log_escape() first. */
void log_line(struct logger *logger, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Copies as much of `text` as fits as one word of printable ASCII, with \xNN for other bytes. Returns `to`.
 */
const char *log_escape(char *to, size_t size, const char *text);

uint64_t logger_dropped(struct logger *logger);
