/* Work on a fitted model that needs the device. */
#pragma once

#include "server/routes/routes.h"

/* A reference to the model that the path names, or to the one group of it that `group` in the query names. */
struct model *requested_model(struct exchange *exchange);

bool route_describe(struct exchange *exchange);
