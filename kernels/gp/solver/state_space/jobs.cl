// Whole jobs: the filter over a run of rows, and the smoother back over it. Both C and OpenCL C.

// The arrays of a launch. Those with a record for each job are in the jobs' order.
struct ss_arrays {
    GLOBAL const double *x;       // rows x d
    GLOBAL const double *noise;   // each row's own, or NULL
    GLOBAL const double *columns; // rows x width
    GLOBAL const double *numbers;
    GLOBAL const double *starts;   // a state for each job; NULL is 0
    GLOBAL const double *adjoints; // likewise, after its last row
    GLOBAL double *by_job, *by_row;
    int width, options;
    int rank;      // of the mix
    double weight; // of the log determinant, in a gradient
};

// A struct ss_job in each lane.
struct ss_lanes {
    whole index, first, count, values, origins, mix, results, skip;
    real time, slack, growth;
    int longest, least_skip;
};

INLINE struct ss_lanes ss_lanes_of(GLOBAL const struct ss_job *jobs, long first) {
    struct ss_lanes lanes;
    lanes.longest = 0;
    lanes.least_skip = (int)jobs[first].skip;
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        GLOBAL const struct ss_job *job = jobs + first + lane;
        LANE(lanes.index, lane) = first + lane;
        LANE(lanes.first, lane) = job->first, LANE(lanes.count, lane) = job->count;
        LANE(lanes.values, lane) = job->values, LANE(lanes.origins, lane) = job->origins;
        LANE(lanes.mix, lane) = job->mix, LANE(lanes.results, lane) = job->results;
        LANE(lanes.skip, lane) = job->skip, LANE(lanes.growth, lane) = job->growth;
        LANE(lanes.time, lane) = job->time, LANE(lanes.slack, lane) = job->slack;
        lanes.longest = (int)job->count > lanes.longest ? (int)job->count : lanes.longest;
        lanes.least_skip = (int)job->skip < lanes.least_skip ? (int)job->skip : lanes.least_skip;
    }
    return lanes;
}

INLINE void ss_load(WORK cell *to, GLOBAL const double *from, whole record, long size) {
    SMALL_LOOP for (long i = 0; from && i < size; i++) to[i].v = gather(from, record * size + i);
}

INLINE void ss_store(GLOBAL double *to, whole at, WORK const cell *from, long size) {
    SMALL_LOOP for (long i = 0; i < size; i++) scatter(to, at + i, from[i].v);
}

// `width` is how many columns the start has.
INLINE void ss_begin(struct ss_filter *filter, const struct ss_arrays *arrays, const struct ss_lanes *lanes,
                     int width) {
    ss_model_set(&filter->model, arrays->numbers, lanes->values, lanes->origins);
    ss_filter_reset(filter);
    if (arrays->options & SS_FROM_PRIOR)
        ss_filter_start(filter);
    ss_load(filter->state, arrays->starts, lanes->index, SS_STATE_SIZE((long)filter->states, width));
    SMALL_LOOP for (int c = width; c < filter->width; c++) filter->mean[(long)c * filter->states + c - width]
        .v = 1;
}

// A lane that has run out of rows stays at its last, with infinite noise.
INLINE whole ss_row_of(const struct ss_lanes *lanes, int step) {
    return lanes->first + (step < lanes->count ? (whole)step : lanes->count - 1);
}

INLINE real ss_noise_of(const struct ss_arrays *arrays, const struct ss_lanes *lanes, int step, real nugget) {
    real noise = arrays->noise ? nugget + gather(arrays->noise, ss_row_of(lanes, step)) : nugget;
    return step < lanes->count ? noise : (real)INFINITY;
}

INLINE void ss_load_data(const struct ss_filter *filter, const struct ss_arrays *arrays,
                         const struct ss_lanes *lanes, whole row) {
    ss_clear(filter->innovation, filter->width);
    SMALL_LOOP for (int a = 0; a < arrays->width; a++) {
        real y = gather(arrays->columns, row * arrays->width + a);
        if (!(arrays->options & SS_GRADIENT)) {
            filter->innovation[a].v = y;
            continue;
        }
        SMALL_LOOP for (int c = 0; c < filter->width; c++) filter->innovation[c].v +=
            y * gather(arrays->numbers, lanes->mix + ((long)a * filter->width + c));
    }
}

// Brings the filter to a row, short of observing it. Returns the variance of the function there.
INLINE real ss_reach(struct ss_filter *filter, const struct ss_arrays *arrays, const struct ss_lanes *lanes,
                     int step, real *time, real *gap) {
    whole row = ss_row_of(lanes, step), at = row * filter->model.shape->d;
    real now = gather(arrays->x, at + filter->model.shape->time);
    *gap = now - *time;
    *time = now;
    ss_advance(filter, *gap, lanes->slack);
    ss_locate(&filter->model, arrays->x, at, false);
    ss_load_data(filter, arrays, lanes, row);
    return ss_project(filter);
}

// A product whose exponent is kept apart, which is quicker than a sum of logarithms.
struct ss_product {
    real mantissa;
    whole exponent;
};

INLINE void ss_multiply_by(struct ss_product *product, real factor) {
    whole bits = REAL_BITS(product->mantissa * factor), exponent = (bits >> 52) - 1023;
    product->mantissa = BITS_REAL(bits - exponent * (1L << 52));
    product->exponent += exponent;
}

INLINE void ss_keep(GLOBAL kept_cell *to, WORK const cell *from, long size) {
    SMALL_LOOP for (long i = 0; i < size; i++) to[i].v = from[i].v;
}

INLINE void ss_recall(WORK cell *to, GLOBAL const kept_cell *from, long size) {
    SMALL_LOOP for (long i = 0; i < size; i++) to[i].v = from[i].v;
}

// Filters all the rows, and returns the log determinant, or NaN unless K is positive definite. If `keeps`, it
// fills the history from the least `skip` on.
INLINE real ss_forward(struct ss_filter *filter, const struct ss_arrays *arrays, const struct ss_lanes *lanes,
                       bool keeps, GLOBAL kept_cell *history) {
    long states = filter->states,
         size = SS_HISTORY_CELLS(states, filter->width, arrays->options & SS_GRADIENT);
    long state_from = SS_HISTORY_CELLS(states, filter->width, false);
    real nugget = ss_value(arrays->numbers, lanes->values, filter->model.shape->values);
    real time = lanes->time, gap, sum = 0, weight = 1;
    struct ss_product determinant = {1, 0};
    ROLLED
    for (int step = 0; step < lanes->longest; step++) {
        bool kept = keeps && step >= lanes->least_skip;
        GLOBAL kept_cell *record = kept ? history + (step - lanes->least_skip) * size : history;
        real noise = ss_noise_of(arrays, lanes, step, nugget);
        real variance = ss_reach(filter, arrays, lanes, step, &time, &gap);
        if (kept)
            ss_keep(record + state_from, filter->state, size - state_from);
        ss_observe(filter, 1 / (variance + noise), weight);
        if (kept) {
            record[0].v = variance, record[1].v = gap;
            ss_keep(record + 2, filter->gain, states);
            ss_keep(record + 2 + states, filter->innovation, filter->width);
        }
        variance = noise < INFINITY ? variance + noise : (real)1;
        sum = variance > 1e-300 ? sum : (real)NAN;
        if (arrays->options & SS_WEIGHTED) {
            sum += weight * log(variance);
            weight *= step + 1 < lanes->count ? lanes->growth : (real)1;
        } else {
            ss_multiply_by(&determinant, fabs(variance));
        }
    }
    return sum + log(determinant.mantissa) + M_LN2 * WHOLE_REAL(determinant.exponent);
}

// A job's record is the log determinant, the Gram matrix, and with SS_KEEP_STATE the last state.
INLINE void ss_report(struct ss_filter *filter, const struct ss_arrays *arrays, const struct ss_lanes *lanes,
                      real log_determinant) {
    long gram_size = SS_TRIANGLE((long)filter->width);
    long state_size =
        arrays->options & SS_KEEP_STATE ? SS_STATE_SIZE((long)filter->states, filter->width) : 0;
    whole at = lanes->index * (1 + gram_size + state_size);
    scatter(arrays->by_job, at, log_determinant);
    ss_store(arrays->by_job, at + 1, filter->gram, gram_size);
    if (state_size)
        ss_settle(filter);
    ss_store(arrays->by_job, at + 1 + gram_size, filter->state, state_size);
}

INLINE void ss_filter_job(SHAPE const struct ss_shape *shape, const struct ss_arrays *arrays,
                          const struct ss_lanes *lanes, WORK cell *cells) {
    struct ss_filter filter;
    ss_filter_open(&filter, shape, arrays->width + (arrays->options & SS_TRANSFER ? shape->states : 0),
                   cells);
    ss_begin(&filter, arrays, lanes, arrays->width);
    ss_report(&filter, arrays, lanes, ss_forward(&filter, arrays, lanes, false, 0));
}

// Without SS_GRADIENT, a row's record is its element of the diagonal of K^-1, then of K^-1 Y; and a point's
// is its variance, then k' K^-1 Y. With it, rows have none, and a job's is the gradient in place of
// ss_report()'s.
INLINE void ss_smooth_job(SHAPE const struct ss_shape *shape, const struct ss_arrays *arrays,
                          const struct ss_lanes *lanes, WORK cell *cells, GLOBAL kept_cell *history) {
    bool gradient = arrays->options & SS_GRADIENT;
    int width = gradient ? arrays->rank : arrays->width;
    long states = shape->states, state_size = gradient ? SS_STATE_SIZE(states, width) : 0;
    long size = SS_HISTORY_CELLS(states, width, gradient);
    struct ss_filter filter;
    struct ss_smoother smoother;
    ss_filter_open(&filter, shape, width, cells);
    ss_begin(&filter, arrays, lanes, width);
    real nugget = ss_value(arrays->numbers, lanes->values, shape->values);
    real log_determinant = ss_forward(&filter, arrays, lanes, true, history);
    if (!gradient)
        ss_report(&filter, arrays, lanes, log_determinant);
    ss_smoother_open(&smoother, &filter, cells + SS_FILTER_CELLS(shape->terms, states, width));
    ss_load(smoother.state, arrays->adjoints, lanes->index, SS_STATE_SIZE(states, width));
    ROLLED
    for (int step = lanes->longest - 1; step >= lanes->least_skip; step--) {
        GLOBAL const kept_cell *kept = history + (step - lanes->least_skip) * size;
        whole at = ss_row_of(lanes, step) * shape->d, record = lanes->results + (step - lanes->skip);
        record = step < lanes->count && step >= lanes->skip ? record : (whole)(-1);
        real variance = kept[0].v, gap = kept[1].v, noise = ss_noise_of(arrays, lanes, step, nugget);
        real precision = 1 / (variance + noise);
        ss_recall(filter.gain, kept + 2, states);
        ss_recall(filter.innovation, kept + 2 + states, width);
        ss_locate(&filter.model, arrays->x, at, false);
        real taken = ss_weigh(&smoother, &filter);
        SMALL_LOOP for (int c = 0; !gradient && c < width; c++) {
            scatter(arrays->by_row, record * (width + 1) + (c + 1),
                    smoother.solved[c].v * (noise < INFINITY ? precision : (real)(-1)));
        }
        real diagonal = ss_absorb(&smoother, &filter, precision, taken);
        if (gradient) {
            smoother.gradient[shape->values].v +=
                0.5 * (ss_dot(smoother.solved, smoother.solved, width) - arrays->weight * diagonal);
            ss_recall(filter.state, kept + size - state_size, state_size);
            ss_by_features(&smoother, &filter, arrays->weight, precision, diagonal);
            ss_by_terms(&smoother, &filter, arrays->weight, gap, arrays->x, at);
        } else {
            scatter(arrays->by_row, record * (width + 1), noise < INFINITY ? diagonal : variance - taken);
        }
        ss_retreat(&smoother, &filter, gap, lanes->slack);
    }
    if (gradient) {
        ss_finish_gradient(&smoother, &filter, arrays->numbers, lanes->values);
        ss_store(arrays->by_job, lanes->index * (shape->values + 1), smoother.gradient, shape->values + 1);
    }
}
