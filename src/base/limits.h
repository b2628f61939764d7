/* Fixed limits on data, which the readers enforce and the numerics rely on. */
#pragma once

enum { MAX_INPUTS = 1024, MAX_OUTPUTS = 1024 };

/* Of any number in the data, so that its square is far from overflowing. */
#define MAX_MAGNITUDE 1e90
