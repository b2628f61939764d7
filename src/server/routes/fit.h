/* What /fit does without a request. */
#pragma once

#include "server/service/services.h"

/* From now on, runs the stored jobs that a daemon has left unfinished. */
bool resume_jobs(struct services *services, struct error *err);
