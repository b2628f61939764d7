#include "cl/choose.h"

#include "base/util.h"
#include "cl/rate.h"

#include <stdarg.h>
#include <string.h>

/* A CPU's cores also parse and write the requests, and its rate counts threads that may share a core. */
static const double CPU_HANDICAP = 0.5;
/* Rates this close count as equal, so that noise does not decide. */
static const double TIE = 1.1;

void dev_note(char *notice, const char *format, ...) {
    size_t length = strlen(notice);
    if (length > 0 && length + sizeof "; " < DEV_NOTICE_BYTES)
        length = (size_t)(stpcpy(notice + length, "; ") - notice);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice + length, DEV_NOTICE_BYTES - length, format, arguments);
    va_end(arguments);
}

static const char *kind_of(const struct dev_candidate *device) {
    return device->is_gpu ? "gpu" : "cpu";
}

static bool is_wanted(const struct dev_candidate *device, const char *wanted) {
    char index[24];
    snprintf(index, sizeof index, "%zu", device->index);
    return strcmp(wanted, "auto") == 0 || strcmp(wanted, kind_of(device)) == 0 || strcmp(wanted, index) == 0;
}

static double best_rate(const struct dev_candidate *device) {
    double best = 0;
    for (size_t i = 0; i < DEV_INSTRUCTION_COUNT; i++)
        best = device->rates[i] > best ? device->rates[i] : best;
    return best;
}

static double merit(const struct dev_candidate *device) {
    return best_rate(device) * (device->is_gpu ? 1 : CPU_HANDICAP);
}

/* NULL when none has a rate. */
static struct dev_candidate *fastest(struct dev_candidates *all) {
    struct dev_candidate *best = NULL;
    for (size_t i = 0; i < all->count; i++) {
        if (merit(&all->items[i]) > (best ? TIE * merit(best) : 0))
            best = &all->items[i];
    }
    return best;
}

/* Takes the device out of the running, and says why. */
static void pass_over(struct dev_candidate *device, const char *reason, char *notice) {
    memset(device->rates, 0, sizeof device->rates);
    dev_note(notice, "device %zu (%s) cannot be used: %.300s", device->index, device->name, reason);
}

/* Returns how many of them have FP64. */
static size_t measure_wanted(struct dev_candidates *all, const char *wanted, char *notice) {
    size_t count = 0;
    for (struct dev_candidate *device = all->items; device < all->items + all->count; device++) {
        struct error err = {0};
        if (!is_wanted(device, wanted) || !device->has[DEV_FMA])
            continue;
        count++;
        if (!dev_measure(device, &err))
            pass_over(device, err.message, notice);
    }
    return count;
}

/* Why no GPU is in use, where the user may have expected one. `cpu` is what is used instead, or NULL. */
static void explain_gpus(const struct dev_candidates *all, const char *wanted,
                         const struct dev_candidate *cpu, char *notice) {
    for (const struct dev_candidate *gpu = all->items; gpu < all->items + all->count; gpu++) {
        if (!gpu->is_gpu || !is_wanted(gpu, wanted))
            continue;
        if (!gpu->has[DEV_FMA])
            dev_note(notice, "device %zu (%s) has no FP64, which gprd needs", gpu->index, gpu->name);
        else if (cpu && best_rate(gpu) > 0)
            dev_note(notice,
                     "device %zu (%s) does %.0f GFLOP/s in FP64 and the CPU %.0f, so the CPU is used unless "
                     "device is set to gpu",
                     gpu->index, gpu->name, best_rate(gpu) / 1e9, best_rate(cpu) / 1e9);
    }
}

static void advise_on_nvidia(const struct dev_candidates *all, const char *wanted, char *notice) {
    const char *advice = dev_nvidia_advice(all);
    if (advice && (strcmp(wanted, "auto") == 0 || strcmp(wanted, "gpu") == 0))
        dev_note(notice, "%s", advice);
}

struct dev_device *dev_open_best(const struct dev_options *options, dev_opener *open, struct error *err) {
    const char *wanted = options->device ? options->device : "auto";
    char notice[DEV_NOTICE_BYTES] = "";
    struct dev_candidates all;
    if (!dev_find(&all, err))
        return NULL;
    advise_on_nvidia(&all, wanted, notice);
    size_t matching = measure_wanted(&all, wanted, notice);
    for (struct dev_candidate *candidate; (candidate = fastest(&all));) {
        struct error refusal = {0};
        struct dev_device *device = open(candidate, options->path, notice, &refusal);
        if (device) {
            if (!candidate->is_gpu)
                explain_gpus(&all, wanted, candidate, notice);
            dev_publish(device, options->memory, notice);
            return device;
        }
        pass_over(candidate, refusal.message, notice);
    }
    explain_gpus(&all, wanted, NULL, notice);
    dev_note(notice, "--list-devices shows what there is; the package pocl-opencl-icd provides the CPU");
    error_set(err, ERROR_DEVICE, "no_device", NULL, "no %sOpenCL device with FP64 matches \"%.32s\": %s",
              matching ? "working " : "", wanted, notice);
    return NULL;
}

bool dev_list(FILE *out, struct error *err) {
    char notice[DEV_NOTICE_BYTES] = "";
    struct dev_candidates all;
    if (!dev_find(&all, err))
        return false;
    advise_on_nvidia(&all, "auto", notice);
    measure_wanted(&all, "auto", notice);
    for (const struct dev_candidate *device = all.items; device < all.items + all.count; device++) {
        fprintf(out, "%zu  %s  %s, %zu compute units, %.1f GiB", device->index, kind_of(device), device->name,
                device->units, (double)device->memory / (1 << 30));
        if (best_rate(device) > 0)
            fprintf(out, ", %.0f GFLOP/s%s\n", best_rate(device) / 1e9,
                    device == fastest(&all) ? " (default)" : "");
        else
            fputs(device->has[DEV_FMA] ? " (unusable)\n" : " (no FP64: unusable)\n", out);
    }
    if (*notice)
        fprintf(out, "Note: %s\n", notice);
    return true;
}
