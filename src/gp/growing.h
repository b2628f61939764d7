/* Arrays that a model shares with those appended to it. Each sees only its own leading part, which never
 * changes, so the newest can add to the end in place. Any thread. */
#pragma once

#include <stddef.h>

struct gp_growing;

/* An array that starts with the `bytes` at `old` and has `more` bytes of room after them; NULL is out of
 * memory. It is `old` itself if that lies in `owner`, which may be NULL, and no one else has extended it.
 * Release `*to` in the end. */
void *gp_growing_extend(struct gp_growing **to, struct gp_growing *owner, const void *old, size_t bytes,
                        size_t more);
/* NULL is fine. */
void gp_growing_release(struct gp_growing *growing);
