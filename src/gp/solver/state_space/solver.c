/* The exact solver for kernels that are Markov in one input, in time and memory linear in the rows. */
#include "base/util.h"
#include "gp/solver/state_space/host.h"
#include "gp/solver/state_space/state.h"

#include <stdlib.h>

enum {
    CHUNKS_WANTED = 8192,
    LEAST_CHUNK = 50,
    MOST_CHUNK = 1000,
    FEW_STATES = 8,
    CHUNK_PER_COLUMN = 4, /* so that the records, and the scan, cost less than the rows */
    /* Fewer rows are done on the host before a program could be compiled or even launched. */
    DEVICE_ROWS = 4096,
    MOST_FIXED_WIDTH = 4,
    MOST_DEVICE_WIDTH = 64,
    LEAST_CPU_CHUNKS = 16,
    LEAST_GPU_CHUNKS = 2048,
};

static const double DEVICE_FLOPS = 5e7;
/* What one of the filter's flops costs in those of a dense factor: as a rule, and on a GPU for any shape but
 * a lone Matern kernel. */
static const double SLOWNESS = 10, GPU_SLOWNESS = 500;
static const double SORT_SECONDS = 1e-7; /* for each row */
/* Stands for a periodic kernel's length scale until it is known. */
static const double USUAL_CYCLE_SCALE = 0.7;

static size_t chunk_rows_for(const struct ss_shape *shape, size_t n, size_t width) {
    size_t rows = min_size(max_size(n / CHUNKS_WANTED, LEAST_CHUNK), MOST_CHUNK);
    /* With many states, an append's copy of the records then costs about as much as its last chunk. */
    if (shape->states > FEW_STATES)
        rows = max_size(rows, (size_t)(1.5 * sqrt((double)n)));
    return max_size(rows, CHUNK_PER_COLUMN * ((size_t)shape->states + width));
}

static enum ss_place place_for(const struct dev_device *device, const struct ss_shape *shape, size_t n,
                               size_t width) {
    if (ss_is_lone_matern(shape) && width <= MOST_FIXED_WIDTH)
        return n < DEVICE_ROWS ? SS_ON_HOST : SS_ON_DEVICE_FIXED;
    size_t chunks = n / chunk_rows_for(shape, n, width);
    bool worth = (double)n * ss_row_flops(shape, width) > DEVICE_FLOPS && width <= MOST_DEVICE_WIDTH &&
                 chunks >= (dev_describe(device)->is_gpu ? LEAST_GPU_CHUNKS : LEAST_CPU_CHUNKS);
    return worth ? SS_ON_DEVICE : SS_ON_HOST;
}

/* The shape at the values that a kernel is likely to have. Returns why there is none, or NULL. */
static const char *guess_shape(const struct gp_kernel *kernel, size_t d, struct ss_shape *shape) {
    struct ss_form form;
    const char *refusal = ss_form_of(&form, kernel, d);
    *shape = form.shape;
    for (struct ss_term *term = shape->term; !refusal && term < shape->term + shape->terms; term++) {
        if (term->period == SS_NONE)
            continue;
        const struct gp_parameter *scale = gp_kernel_parameter(kernel, (size_t)term->cycle_scale);
        term->copies = ss_copies_for(scale->fixed ? scale->value : USUAL_CYCLE_SCALE, SS_FULL_ACCURACY);
    }
    return refusal || ss_shape_place(shape) ? refusal : "its periodic terms need too many harmonics";
}

static bool applies(const struct gp_workload *work, struct error *why) {
    struct ss_shape shape;
    const char *refusal = guess_shape(&work->spec->kernel, work->d, &shape);
    return !refusal || fail(why, ERROR_UNCOMPUTABLE, "unsupported", "solver",
                            "the state_space solver cannot take this kernel, because %s", refusal);
}

static double factor_seconds(const struct dev_device *device, const struct gp_workload *work) {
    struct ss_shape shape;
    guess_shape(&work->spec->kernel, work->d, &shape);
    bool slow = dev_describe(device)->is_gpu && !ss_is_lone_matern(&shape);
    if (slow && place_for(device, &shape, work->n, work->width) == SS_ON_HOST)
        return (double)work->n * (ss_row_flops(&shape, work->width) / SS_HOST_FLOPS + SORT_SECONDS);
    double flops = (double)work->n * ss_row_flops(&shape, work->width + (size_t)shape.states);
    return gp_device_seconds(device, flops * (slow ? GPU_SLOWNESS : SLOWNESS));
}

static double krige_seconds(const struct dev_device *device, const struct gp_workload *work, size_t points,
                            bool variance) {
    (void)device, (void)variance;
    struct ss_shape shape;
    guess_shape(&work->spec->kernel, work->d, &shape);
    size_t rows = min_size(work->n, points * chunk_rows_for(&shape, work->n, work->width));
    return 3.0 * (double)(rows + points) * ss_row_flops(&shape, work->width) / SS_HOST_FLOPS;
}

/* Y, a sorted copy of the rows, and for each chunk a record and two states. */
static size_t host_bytes(const struct gp_workload *work) {
    struct ss_shape shape;
    guess_shape(&work->spec->kernel, work->d, &shape);
    size_t side = (size_t)shape.states + work->width;
    size_t chunks = work->n / chunk_rows_for(&shape, work->n, work->width) + 2;
    return sizeof(struct ss_solver) +
           sizeof(double) * (work->n * (2 * work->width + work->d + 2) + chunks * 3 * side * side);
}

static bool prepare(struct dev_device *device, const struct gp_workload *work, struct error *err) {
    struct ss_shape shape;
    struct ss_rows rows = {.width = SS_DEFAULT_WIDTH};
    if (guess_shape(&work->spec->kernel, 1, &shape))
        return true;
    struct ss_launch launch = {.place = place_for(device, &shape, work->n, rows.width),
                               .options = SS_TRANSFER | SS_KEEP_STATE,
                               .rows = &rows,
                               .shapes = &shape};
    if (!ss_prepare(device, &launch, err))
        return false;
    launch.smooth = true;
    launch.options = SS_GRADIENT;
    launch.rank = rows.width;
    return !work->differentiates || ss_prepare(device, &launch, err);
}

static void close_solver(struct gp_solver *base) {
    struct ss_solver *solver = (struct ss_solver *)base;
    ss_rows_forget(&solver->rows, true);
    for (size_t array = 0; array < SS_ARRAYS; array++)
        gp_growing_release(solver->owners[array]);
    free(solver->jobs);
    free(solver->numbers);
    free(solver->starts);
    free(solver->records);
    free(solver->adjoints);
    free(solver);
}

static struct gp_solver *open_solver(struct dev_run *run, const struct gp_system *system) {
    const struct gp_data *data = system->data;
    struct ss_solver *solver = calloc(1, sizeof *solver);
    if (!solver) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    solver->base.kind = &gp_state_space_solver;
    solver->system = system;
    solver->rows = (struct ss_rows){.n = data->n, .d = data->d, .width = system->width};
    const struct ss_shape *shape = &solver->form.shape;
    ss_form_of(&solver->form, system->covariance->kernel, data->d);
    solver->numbers = dev_host_doubles(run, (size_t)shape->values + 1 + 2 * (size_t)shape->terms);
    if (!dev_ok(run)) {
        close_solver(&solver->base);
        return NULL;
    }
    return &solver->base;
}

/* Sets `kept` as ss_arrange_rows() does. */
static bool take_rows(struct ss_solver *solver, const struct ss_solver *older, bool renewed, size_t *kept) {
    const struct gp_covariance *covariance = solver->system->covariance;
    *kept = 0;
    if (solver->arranged)
        return !renewed || ss_renew_observations(solver);
    if (!(solver->arranged = ss_arrange_rows(solver, renewed ? NULL : older, kept)))
        return false;
    solver->origin = solver->form.drifts ? gp_covariance_origin(covariance, solver->form.drift_leaf, 0)
                                         : ss_time_at(solver, 0);
    ss_form_origins(&solver->form, covariance, solver->rows.x,
                    solver->numbers + solver->form.shape.values + 1);
    return true;
}

/* Cuts the rows into chunks for the solver's shape. */
static bool lay_out(struct ss_solver *solver, struct dev_run *run, size_t chunk_rows) {
    size_t n = solver->rows.n, values = (size_t)solver->shape.values + 1;
    solver->place = place_for(run->device, &solver->shape, n, solver->rows.width);
    solver->chunk_rows = chunk_rows;
    solver->chunks = divide_up(n, chunk_rows);
    solver->job_count = round_up(solver->chunks, ss_lane_count(run->device, solver->place));
    free(solver->jobs);
    free(solver->starts);
    free(solver->records);
    solver->jobs = malloc(solver->job_count * sizeof *solver->jobs);
    solver->starts = dev_host_doubles(run, (solver->job_count + 1) * ss_state_size(solver));
    solver->records = dev_host_room(run, solver->job_count * ss_record_size(solver));
    if (!solver->jobs || !dev_ok(run)) {
        solver->chunks = 0;
        return dev_ok(run) && fail_memory(&run->error);
    }
    for (size_t i = 0; i < solver->job_count; i++) {
        size_t first = min_size(i, solver->chunks - 1) * chunk_rows, count = min_size(chunk_rows, n - first);
        solver->jobs[i] = (struct ss_job){.time = first ? ss_time_at(solver, first - 1) : solver->origin,
                                          .first = (unsigned)first,
                                          .count = (unsigned)count,
                                          .origins = (unsigned)values,
                                          .mix = (unsigned)(values + 2 * (size_t)solver->shape.terms),
                                          .results = (unsigned)first,
                                          .skip = (unsigned)(i < solver->chunks ? 0 : count)};
    }
    return true;
}

static bool start_from_prior(struct ss_solver *solver, struct dev_run *run) {
    const struct ss_shape *shape = &solver->shape;
    cell *cells =
        (cell *)dev_host_doubles(run, SS_FILTER_CELLS((size_t)shape->terms, (size_t)shape->states, 0));
    if (!cells)
        return false;
    struct ss_filter filter;
    ss_filter_open(&filter, shape, 0, cells);
    ss_model_set(&filter.model, solver->numbers, 0, solver->jobs->origins);
    ss_filter_reset(&filter);
    ss_filter_start(&filter);
    memcpy(solver->starts, cells, SS_TRIANGLE((size_t)shape->states) * sizeof *cells);
    free(cells);
    return true;
}

static bool has_same_model(const struct ss_solver *solver, const struct ss_solver *older) {
    return older->origin == solver->origin && older->chunks > 0 &&
           memcmp(older->numbers, solver->numbers, older->jobs->mix * sizeof(double)) == 0;
}

/* Without noise, rounding decides the sign of a repeated row's innovation variance. */
static bool repeats_without_noise(const struct ss_solver *solver, double nugget) {
    const struct ss_rows *rows = &solver->rows;
    for (size_t i = 1; nugget == 0 && i < rows->n; i++) {
        if ((!rows->noise || rows->noise[i - 1] + rows->noise[i] == 0) &&
            ss_time_at(solver, i - 1) == ss_time_at(solver, i) &&
            memcmp(rows->x + (i - 1) * rows->d, rows->x + i * rows->d, rows->d * sizeof(double)) == 0)
            return true;
    }
    return false;
}

static void add_up(const struct ss_solver *solver, struct gp_factored *out) {
    size_t width = solver->rows.width, size = ss_record_size(solver);
    out->log_determinant = 0;
    memset(out->gram, 0, width * width * sizeof *out->gram);
    for (const double *record = solver->records; record < solver->records + solver->chunks * size;
         record += size) {
        out->log_determinant += record[0];
        for (size_t a = 0; a < width; a++) {
            for (size_t b = 0; b <= a; b++)
                out->gram[b * width + a] = out->gram[a * width + b] += record[1 + SS_TRIANGLE(a) + b];
        }
    }
    out->definite = isfinite(out->log_determinant);
}

static bool factor(struct gp_solver *base, struct dev_run *run, const struct gp_factoring *in,
                   struct gp_factored *out) {
    struct ss_solver *solver = (struct ss_solver *)base, *older = solver->older;
    struct ss_shape shape = solver->form.shape;
    solver->older = NULL;
    free(solver->adjoints);
    solver->adjoints = NULL;
    out->definite = false;
    size_t kept_rows;
    if (!take_rows(solver, older, in->new_rows, &kept_rows))
        return fail_memory(&run->error);
    if (!ss_shape_size(&shape, in->values) || repeats_without_noise(solver, in->nugget))
        return dev_ok(run);
    memcpy(solver->numbers, in->values, (size_t)shape.values * sizeof(double));
    solver->numbers[shape.values] = in->nugget;
    older = older && kept_rows > 0 && has_same_model(solver, older) ? older : NULL;
    if (older || solver->chunks == 0 || !ss_shapes_equal(&shape, &solver->shape)) {
        solver->shape = shape;
        if (!lay_out(solver, run,
                     older ? older->chunk_rows : chunk_rows_for(&shape, solver->rows.n, solver->rows.width)))
            return false;
    }
    size_t kept = older ? kept_rows / older->chunk_rows : 0;
    if (older) {
        memcpy(solver->starts, older->starts, (kept + 1) * ss_state_size(solver) * sizeof(double));
        memcpy(solver->records, older->records, kept * ss_record_size(solver) * sizeof(double));
    }
    if (!start_from_prior(solver, run) || !ss_filter_chunks(solver, run, kept))
        return false;
    add_up(solver, out);
    return true;
}

static void inherit(struct gp_solver *base, struct gp_solver *older) {
    ((struct ss_solver *)base)->older = (struct ss_solver *)older;
}

static struct ss_launch smoothing(struct ss_solver *solver) {
    struct ss_launch launch = ss_launch_over_chunks(solver);
    launch.smooth = true;
    launch.starts = solver->starts;
    launch.adjoints = solver->adjoints + ss_state_size(solver);
    launch.row_records = solver->rows.n;
    return launch;
}

/* A state for each job, with its columns mixed. */
static double *mix_states(const struct ss_solver *solver, struct dev_run *run, const double *states,
                          const struct gp_derivatives *wanted) {
    size_t m = (size_t)solver->shape.states, rank = wanted->rank, size = SS_STATE_SIZE(m, rank);
    double *mixed = dev_host_doubles(run, solver->job_count * size);
    for (size_t job = 0; mixed && job < solver->chunks; job++, states += ss_state_size(solver)) {
        double *to = mixed + job * size;
        memcpy(to, states, SS_TRIANGLE(m) * sizeof *to);
        for (size_t a = 0; a < solver->rows.width; a++) {
            for (size_t c = 0; c < rank; c++) {
                for (size_t i = SS_TRIANGLE(m); i < SS_TRIANGLE(m) + m; i++)
                    to[c * m + i] += states[a * m + i] * wanted->mix[a * rank + c];
            }
        }
    }
    return mixed;
}

static bool differentiate(struct gp_solver *base, struct dev_run *run, const struct gp_derivatives *wanted) {
    struct ss_solver *solver = (struct ss_solver *)base;
    if (!ss_find_adjoints(solver, run))
        return false;
    struct ss_launch launch = smoothing(solver);
    size_t count = (size_t)solver->shape.values + 1, mix_size = solver->rows.width * wanted->rank;
    double *numbers = dev_host_room(run, launch.number_count + mix_size);
    double *starts = mix_states(solver, run, launch.starts, wanted);
    double *adjoints = mix_states(solver, run, launch.adjoints, wanted);
    launch.by_job = dev_host_room(run, solver->job_count * count);
    if (dev_ok(run)) {
        memcpy(numbers, solver->numbers, launch.number_count * sizeof *numbers);
        memcpy(numbers + launch.number_count, wanted->mix, mix_size * sizeof *numbers);
    }
    launch.options = SS_GRADIENT;
    launch.numbers = numbers, launch.number_count += mix_size;
    launch.starts = starts, launch.adjoints = adjoints;
    launch.rank = wanted->rank, launch.weight = wanted->weight;
    if (ss_run(run, &launch)) {
        memset(wanted->gradient, 0, count * sizeof(double));
        for (size_t chunk = 0; chunk < solver->chunks; chunk++) {
            for (size_t i = 0; i < count; i++)
                wanted->gradient[i] += launch.by_job[chunk * count + i];
        }
    }
    free(numbers);
    free(starts);
    free(adjoints);
    free(launch.by_job);
    return dev_ok(run);
}

static bool precision(struct gp_solver *base, struct dev_run *run, double *diagonal, double *solved) {
    struct ss_solver *solver = (struct ss_solver *)base;
    if (!ss_find_adjoints(solver, run))
        return false;
    size_t width = solver->rows.width;
    struct ss_launch launch = smoothing(solver);
    launch.by_job = dev_host_room(run, solver->job_count * ss_job_record_size(&launch));
    launch.by_row = dev_host_room(run, solver->rows.n * (width + 1));
    bool ok = ss_run(run, &launch);
    for (size_t i = 0; ok && i < solver->rows.n; i++) {
        diagonal[ss_row_at(solver, i)] = launch.by_row[i * (width + 1)];
        memcpy(solved + ss_row_at(solver, i) * width, launch.by_row + i * (width + 1) + 1,
               width * sizeof *solved);
    }
    free(launch.by_job);
    free(launch.by_row);
    return ok;
}

const struct gp_solver_kind gp_state_space_solver = {
    .name = "state_space",
    .method = GP_METHOD_EXACT,
    .learns_whole = true,
    .keeps_columns = true,
    .applies = applies,
    .factor_seconds = factor_seconds,
    .krige_seconds = krige_seconds,
    .host_bytes = host_bytes,
    .prepare = prepare,
    .open = open_solver,
    .close = close_solver,
    .factor = factor,
    .differentiate = differentiate,
    .krige = ss_krige,
    .inherit = inherit,
    .precision = precision,
};
