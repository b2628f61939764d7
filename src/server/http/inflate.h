/* Inflates a compressed body as it arrives, a small piece at a time, so that the limits on its size can stop
 * it long before its end. On the connection's thread. */
#pragma once

#include "base/error.h"

struct inflater;

/* For a Content-Encoding header, which may be NULL. `*out` is NULL for a body that is not compressed. */
bool inflater_open(const char *encoding, struct inflater **out, struct error *err);
/* NULL is fine. */
void inflater_close(struct inflater *inflater);

/* Takes the inflated bytes. It sets the error itself, when it returns false. */
typedef bool inflate_sink(void *context, const char *bytes, size_t size);

bool inflater_add(struct inflater *inflater, const char *bytes, size_t size, inflate_sink *sink,
                  void *context, struct error *err);
/* Refuses a stream that stopped before its checksum. */
bool inflater_finish(const struct inflater *inflater, struct error *err);
