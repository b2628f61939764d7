/* The engine that a test program shares, on the device and tile path that GPRD_DEVICE and GPRD_TILE_PATH
 * name. */
#pragma once

#include "gp/engine.h"

struct dev_options test_device_options(void);
struct gp_engine *test_engine(void);
struct gp_call test_call(void);

/* Fails the test with the run's message if it has one. */
#define assert_run_ok(run) ck_assert_msg(dev_ok(run), "%s", (run)->error.message)
