/* The engine that a test program shares, on the device and tile path that GPRD_DEVICE and GPRD_TILE_PATH
 * name. */
#pragma once

#include "gp/model.h"

struct dev_options test_device_options(void);
struct gp_engine *test_engine(void);
struct gp_call test_call(void);

/* Rows [from, to) of an endless random table with one input and one output. */
struct gp_data test_rows(size_t from, size_t to, uint64_t seed);
/* An exact fit of its first n rows, with fixed parameters. */
struct gp_model *test_fit(struct gp_call *call, size_t n, uint64_t seed, double noise);
/* The same for given rows, which it takes over. */
struct gp_model *test_fit_rows(struct gp_call *call, struct gp_data data, double noise);

/* Fails the test with the run's message if it has one. */
#define assert_run_ok(run) ck_assert_msg(dev_ok(run), "%s", (run)->error.message)
