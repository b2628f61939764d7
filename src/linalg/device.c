/* Choosing a device's tile path, and checking that it works. */
#include "linalg/device.h"

#include "base/util.h"
#include "linalg/tiling.h"

#include <math.h>
#include <stdlib.h>

/* A tile path, and the instruction that its products use. */
struct variant {
    const char *name;
    enum dev_path path;
    enum dev_instruction instruction;
    bool for_gpus;     /* or else for CPUs */
    bool on_request;   /* never chosen by `auto` */
    double efficiency; /* the share of the instruction's rate that large products reach */
};

/* Fastest first. */
static const struct variant VARIANTS[] = {
    {.name = "tensor",
     .path = DEV_PATH_TENSOR,
     .instruction = DEV_MMA_M16N8K4,
     .for_gpus = true,
     .efficiency = 0.83},
    {.name = "portable mma.sync",
     .path = DEV_PATH_PORTABLE,
     .instruction = DEV_MMA_M8N8K4,
     .for_gpus = true,
     .efficiency = 0.7},
    {.name = "portable",
     .path = DEV_PATH_PORTABLE,
     .instruction = DEV_FMA,
     .for_gpus = true,
     .efficiency = 0.55},
    {.name = "cpu", .path = DEV_PATH_CPU, .instruction = DEV_FMA, .efficiency = 0.6},
    {.name = "portable",
     .path = DEV_PATH_PORTABLE,
     .instruction = DEV_FMA,
     .on_request = true,
     .efficiency = 0.05},
};

/* mma.sync.m8n8k4 needs a sixth of the loads of plain multiply-adds, so it need not quite match their
 * rate. */
static const double MMA_BREAK_EVEN = 0.75;

static bool suits(const struct variant *variant, const struct dev_candidate *device, enum dev_path asked) {
    bool allowed = asked == DEV_PATH_AUTO ? !variant->on_request : asked == variant->path;
    if (!allowed || variant->for_gpus != device->is_gpu)
        return false;
    if (variant->instruction == DEV_MMA_M8N8K4)
        return device->rates[DEV_MMA_M8N8K4] >= MMA_BREAK_EVEN * device->rates[DEV_FMA];
    return variant->path != DEV_PATH_TENSOR || device->fits_tensor_path;
}

/* The factor of min(i, j) + 1 is a triangle of ones, so L^-1 turns each row of it into a row of L. */
static bool check(struct dev_device *device, const struct dev_tiling *tiling, struct error *err) {
    size_t n = 2 * tiling->edge + 3;
    double *values = new_doubles(n * n), error = 0;
    if (!values)
        return fail_memory(err);
    for (size_t i = 0; i < n * n; i++)
        values[i] = (double)min_size(i / n, i % n) + 1;
    struct dev_run run = {.device = device};
    struct dev_factor factor = dev_factor_new(&run, tiling, n);
    struct dev_matrix rows = dev_matrix_new(&run, tiling, DEV_STRIPS, n, n);
    dev_import(&run, &factor.lower, values, false);
    dev_import(&run, &rows, values, false);
    dev_cholesky(&run, &factor);
    dev_solve(&run, &factor, &rows);
    dev_export(&run, values, &rows, false);
    for (size_t i = 0; i < n * n; i++)
        error += fabs(values[i] - (i % n <= i / n));
    dev_matrix_free(&rows);
    dev_factor_free(&factor);
    free(values);
    if (!dev_ok(&run)) {
        *err = run.error;
        return false;
    }
    return error < 1e-6 ||
           fail(err, ERROR_DEVICE, "device_fault", NULL, "the %s tile path gives wrong answers",
                dev_path_names[dev_describe(device)->path]);
}

static struct dev_device *open_variant(const struct dev_candidate *candidate, const struct variant *variant,
                                       struct error *err) {
    struct linalg *linalg = calloc(1, sizeof *linalg);
    if (!linalg) {
        (void)fail_memory(err);
        return NULL;
    }
    layout_options(variant->path, variant->instruction, linalg->options, sizeof linalg->options);
    double rate = fmax(candidate->rates[variant->instruction], candidate->rates[DEV_FMA]);
    struct dev_setup setup = {.path = variant->path,
                              .flops = variant->efficiency * rate,
                              .options = linalg->options,
                              .owner = linalg};
    struct dev_device *device = dev_open(candidate, &setup, err);
    if (!device) {
        free(linalg);
        return NULL;
    }
    bool ok = tilings_open(device, variant->instruction, err);
    for (size_t i = 0; ok && i < MAX_TILINGS && linalg->tilings[i].edge; i++)
        ok = check(device, &linalg->tilings[i], err);
    if (ok)
        return device;
    linalg_close(device);
    return NULL;
}

struct dev_device *linalg_open_candidate(const struct dev_candidate *candidate, enum dev_path path,
                                         char *notice, struct error *err) {
    const struct variant *failed = NULL;
    for (const struct variant *variant = VARIANTS; variant < VARIANTS + COUNT_OF(VARIANTS); variant++) {
        if (!suits(variant, candidate, path))
            continue;
        struct error refusal = {0};
        struct dev_device *device = open_variant(candidate, variant, &refusal);
        if (device && failed)
            dev_note(notice, "using the %s tile path, since the %s one does not work on this GPU: %.200s",
                     variant->name, failed->name, err->message);
        if (device)
            return device;
        failed = variant;
        *err = refusal;
    }
    if (!failed)
        error_set(err, ERROR_DEVICE, "no_device", NULL, "the %s tile path needs %s", dev_path_names[path],
                  path == DEV_PATH_CPU ? "a CPU"
                                       : "an NVIDIA GPU of sm_90 or later with 192 KiB of local memory");
    return NULL;
}

struct dev_device *linalg_open(const struct dev_options *options, struct error *err) {
    return dev_open_best(options, linalg_open_candidate, err);
}

void linalg_close(struct dev_device *device) {
    if (!device)
        return;
    struct linalg *linalg = linalg_of(device);
    tilings_close(device);
    dev_close(device);
    free(linalg);
}
