#include "gp/solver/state_space/program.h"

#include "base/util.h"

#include <stdio.h>

extern const char embedded_kernels_gp_solver_state_space_records_cl[],
    embedded_kernels_gp_solver_state_space_lanes_cl[], embedded_kernels_gp_kernel_phase_cl[],
    embedded_kernels_gp_solver_state_space_model_cl[], embedded_kernels_gp_solver_state_space_filter_cl[],
    embedded_kernels_gp_solver_state_space_smoother_cl[], embedded_kernels_gp_solver_state_space_jobs_cl[],
    embedded_kernels_gp_solver_state_space_kernels_cl[], embedded_kernels_gp_solver_state_space_together_cl[];

enum { CPU_LANES = 8, GPU_GROUP = 32, MOST_COLUMNS = 6, FIXED_SOURCE_SIZE = 8192 };

/* Each has room for MOST_COLUMNS and a gain besides its states, and needs under 48 KiB of local memory. The
 * less that is, the more of them run at once. */
static const struct ss_group TOGETHER[] = {
    {.items = 32, .most_states = 25, .most_terms = 8, .in_local = true},
    {.items = 64, .most_states = 57, .most_terms = SS_MAX_TERMS, .in_local = true},
    {.items = 256, .most_states = 249, .most_terms = SS_MAX_TERMS}};

static const struct ss_group *together_for(const struct ss_launch *launch) {
    size_t states = 0, terms = launch->shape_count ? (size_t)launch->shapes->terms : 0;
    for (size_t i = 0; i < launch->shape_count; i++)
        states = max_size(states, (size_t)launch->shapes[i].states);
    for (size_t i = 0; i < COUNT_OF(TOGETHER); i++) {
        if (states <= TOGETHER[i].most_states && terms <= TOGETHER[i].most_terms)
            return &TOGETHER[i];
    }
    return NULL;
}

bool ss_runs_together(const struct dev_device *device, const struct ss_launch *launch) {
    return dev_describe(device)->path != DEV_PATH_CPU && !launch->smooth &&
           launch->rows->width <= MOST_COLUMNS && together_for(launch);
}

size_t ss_lane_count(const struct dev_device *device, enum ss_place place) {
    return place != SS_ON_HOST && dev_describe(device)->path == DEV_PATH_CPU ? CPU_LANES : 1;
}

struct ss_group ss_group_of(const struct dev_device *device, const struct ss_launch *launch) {
    if (launch->place == SS_ON_DEVICE_TOGETHER)
        return *together_for(launch);
    return (struct ss_group){.items = dev_describe(device)->path == DEV_PATH_CPU ? 1 : GPU_GROUP};
}

static void write_fixed_source(const struct ss_launch *launch, char text[FIXED_SOURCE_SIZE]) {
    const struct ss_shape *shape = launch->shapes;
    int length = snprintf(text, FIXED_SOURCE_SIZE,
                          "#define TERMS %d\n#define STATES %d\n#define VALUES %d\n#define WIDTH %zu\n"
                          "#define RANK %zu\n#define OPTIONS %d\n#define FIXED_SHAPE {%d, %d, %d, %d, %d, {",
                          shape->terms, shape->states, shape->values, launch->rows->width, launch->rank,
                          launch->options, shape->terms, shape->states, shape->values, shape->d, shape->time);
    for (const struct ss_term *term = shape->term; term < shape->term + shape->terms; term++) {
        length += snprintf(text + length, (size_t)(FIXED_SOURCE_SIZE - length),
                           "{%d, %d, %d, %d, {%d, %d, %d}, %d, %d, %d, %d, %d, %d, %d},", term->envelope,
                           term->order, term->first, term->copies, term->variances[0], term->variances[1],
                           term->variances[2], term->length_scale, term->cycle_input, term->cycle_scale,
                           term->period, term->line_input, term->line_scale, term->levels);
    }
    snprintf(text + length, (size_t)(FIXED_SOURCE_SIZE - length), "}}\n");
}

struct dev_program *ss_program(struct dev_device *device, const struct ss_launch *launch, struct error *err) {
    char fixed[FIXED_SOURCE_SIZE] = "", options[160];
    struct ss_group group = ss_group_of(device, launch);
    bool together = launch->place == SS_ON_DEVICE_TOGETHER;
    if (launch->place == SS_ON_DEVICE_FIXED)
        write_fixed_source(launch, fixed);
    int length = snprintf(options, sizeof options, "-DLANES=%zu -DGROUP=%zu -DSMOOTH=%d",
                          ss_lane_count(device, launch->place), group.items, launch->smooth);
    if (together)
        snprintf(options + length, sizeof options - (size_t)length,
                 " -DMOST_STATES=%zu -DMOST_TERMS=%zu -DMOST_COLUMNS=%d -DIN_LOCAL=%d", group.most_states,
                 group.most_terms, MOST_COLUMNS, group.in_local);
    const char *sources[] = {fixed,
                             embedded_kernels_gp_solver_state_space_records_cl,
                             embedded_kernels_gp_solver_state_space_lanes_cl,
                             embedded_kernels_gp_kernel_phase_cl,
                             embedded_kernels_gp_solver_state_space_model_cl,
                             together ? embedded_kernels_gp_solver_state_space_together_cl
                                      : embedded_kernels_gp_solver_state_space_filter_cl,
                             together ? NULL : embedded_kernels_gp_solver_state_space_smoother_cl,
                             embedded_kernels_gp_solver_state_space_jobs_cl,
                             embedded_kernels_gp_solver_state_space_kernels_cl,
                             NULL};
    return dev_program_get(device, sources, options, err);
}

bool ss_prepare(struct dev_device *device, const struct ss_launch *launch, struct error *err) {
    if (launch->place == SS_ON_HOST)
        return true;
    struct dev_program *program = ss_program(device, launch, err);
    dev_program_release(program);
    return program != NULL;
}
