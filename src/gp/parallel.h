/* Parts of one call that go on at once, so that the host's share of one overlaps that of the others. */
#pragma once

#include "gp/engine.h"

/* Does one part with a call of its own, to which its errors stick. It counts as the device's holder, but goes
 * on while other calls are served, so it uses no model that they can reach. */
typedef void gp_task(struct gp_call *own, void *context, size_t index);

/* As dev_parallel(). No part factors more than `rows` rows; large ones go one after another, for the memory's
 * sake, and so do the parts of a part. Their progress adds up in the call's. */
bool gp_parallel(struct gp_call *call, size_t count, size_t rows, gp_task *task, void *context);
