/* Other work can only slow a launch down. So the rate is that of the fastest of many launches, each short
 * enough to fit between two of the scheduler's interruptions, and timed by the driver. On a CPU they use one
 * core, which a busy machine can spare more often than all of them. */
#include "cl/rate.h"

#include "base/util.h"
#include "cl/cache.h"
#include "cl/internal.h"
#include "cl/open.h"

#include <math.h>
#include <sched.h>

extern const char embedded_kernels_cl_rate_cl[];

enum { CHAINS = 12, CPU_LANES = 8, GPU_GROUP = 256, GPU_GROUPS_PER_UNIT = 8, WARP = 32 };
enum { FIRST_ROUNDS = 16, MAX_ROUNDS = 1 << 24, TRIALS = 48 };
static const double LAUNCH_SECONDS = 4e-4;

/* What each instruction does, for each work-item of a GPU. */
static const double ITEM_FLOPS[DEV_INSTRUCTION_COUNT] = {
    [DEV_FMA] = 2,
    [DEV_MMA_M8N8K4] = 2.0 * 8 * 8 * 4 / WARP,
    [DEV_MMA_M16N8K4] = 2.0 * 16 * 8 * 4 / WARP,
};

/* In rounds a second. A launch that ends too soon to be timed well is repeated with twice the rounds. */
static double fastest_launch(struct dev_run *run, struct dev_program *program, size_t groups) {
    double best = 0;
    for (size_t trial = 0, rounds = FIRST_ROUNDS; trial < TRIALS && dev_ok(run);) {
        const struct dev_argument arguments[] = {DEV_INT(rounds), DEV_DOUBLE(0.5), DEV_BUFFER(NULL)};
        double seconds = launch_timed(run, program, "multiply_add", groups, arguments, COUNT_OF(arguments));
        if (seconds < LAUNCH_SECONDS && rounds < MAX_ROUNDS) {
            rounds *= 2;
        } else {
            best = fmax(best, (double)rounds / fmax(seconds, LAUNCH_SECONDS));
            trial++;
        }
    }
    return best;
}

/* Of a whole GPU, or of one core. 0 on failure. */
static double measure_instruction(struct dev_device *device, enum dev_instruction instruction,
                                  struct error *err) {
    bool is_gpu = device->info.is_gpu;
    size_t items = is_gpu ? GPU_GROUP : 1, groups = is_gpu ? device->info.units * GPU_GROUPS_PER_UNIT : 1;
    char options[128];
    snprintf(options, sizeof options, "-DGROUP=%zu -DCHAINS=%d -DMMA_M8N8K4=%d -DMMA_M16N8K4=%d", items,
             CHAINS, instruction == DEV_MMA_M8N8K4, instruction == DEV_MMA_M16N8K4);
    struct dev_run run = {.device = device};
    struct dev_program *program =
        dev_program_get(device, (const char *[]){embedded_kernels_cl_rate_cl, NULL}, options, &run.error);
    double rounds = fastest_launch(&run, program, groups);
    dev_program_release(program);
    if (!dev_ok(&run)) {
        *err = run.error;
        return 0;
    }
    return rounds * CHAINS * ITEM_FLOPS[instruction] * (double)(is_gpu ? groups * items : CPU_LANES);
}

/* The device has to manage plain arithmetic. Another instruction that fails is only left unused. */
static bool measure_all(struct dev_candidate *candidate, struct error *err) {
    struct dev_setup setup = {.path = candidate->is_gpu ? DEV_PATH_PORTABLE : DEV_PATH_CPU};
    struct dev_device *device = dev_open(candidate, &setup, err);
    bool ok = device && (candidate->rates[DEV_FMA] = measure_instruction(device, DEV_FMA, err)) > 0;
    bool complete = ok;
    for (enum dev_instruction i = DEV_FMA + 1; ok && i < DEV_INSTRUCTION_COUNT; i++) {
        candidate->rates[i] = candidate->has[i] ? measure_instruction(device, i, &(struct error){0}) : 0;
        complete &= candidate->has[i] == (candidate->rates[i] > 0);
    }
    dev_close(device);
    if (complete)
        cache_write_rates(candidate, candidate->rates);
    return ok;
}

/* PoCL 3 counts cores that this process may not run on. */
static size_t usable_cores(const struct dev_candidate *cpu) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? min_size(cpu->units, CPU_COUNT(&allowed))
                                                               : cpu->units;
}

bool dev_measure(struct dev_candidate *device, struct error *err) {
    if (!cache_read_rates(device, device->rates) && !measure_all(device, err))
        return false;
    if (!device->is_gpu)
        device->rates[DEV_FMA] *= (double)usable_cores(device);
    return true;
}
