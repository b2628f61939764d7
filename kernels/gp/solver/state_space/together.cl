// The filter from the prior, with a whole work-group on each job, for a GPU: there one work-item takes too
// long over a large covariance. The build defines GROUP, which exceeds the states and columns together;
// MOST_STATES, MOST_TERMS and MOST_COLUMNS; and IN_LOCAL as 1 if the matrix fits in local memory.
//
// Each work-item owns a vector of states: a row of the covariance; after those, the mean of one column; and
// after those, the gain of the last row, whose downdate is still to be made. All go through the same step.

#if IN_LOCAL
#define MATRIX __local
#else
#define MATRIX __global
#endif
#define AT_ONCE 4
#define PITCH (GROUP + 1)
#define ELEMENT(owner, state) matrix[(state)*PITCH + (owner)]
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | (IN_LOCAL ? 0 : CLK_GLOBAL_MEM_FENCE))

// Where a work-item's state lies in the model.
struct place {
    int t, copy, within;
};

INLINE struct place place_of(SHAPE const struct ss_shape *shape, int state) {
    int t = 0;
    while (t + 1 < shape->terms && shape->term[t + 1].first <= state)
        t++;
    int offset = state - shape->term[t].first;
    return (struct place){t, offset / shape->term[t].order, offset % shape->term[t].order};
}

// One state's element of what ss_locate() sets.
INLINE double feature_of(const struct ss_model *model, const struct ss_term *term, struct place place,
                         __global const double *x) {
    WORK const cell *own = ss_cells_of(model, place.t);
    double feature = model->amplitude[ITEM].v;
    if (term->line_input != SS_NONE) {
        double line = x[term->line_input] - own[LINE_ORIGIN].v;
        feature *= term->levels ? line == place.copy : line;
    }
    if (term->period != SS_NONE) {
        double turns = (x[term->cycle_input] - own[CYCLE_ORIGIN].v) * own[FREQUENCY].v;
        struct phase phase = phase_of((turns - rint(turns)) * ((place.copy + 1) / 2));
        feature *= place.copy % 2 || place.copy == 0 ? phase.cosine : phase.sine;
    }
    return feature;
}

// Adds the transition's own covariance to the work-item's row, and returns what that adds to its gain.
INLINE double drive_row(const struct ss_model *model, int order, struct place place, MATRIX double *matrix) {
    WORK const cell *drive = ss_cells_of(model, place.t) + DRIVE;
    int first = ITEM - place.within;
    for (int j = 0; j < order; j++)
        ELEMENT(ITEM, first + j) += drive[ss_at(place.within, j)].v;
    return drive[ss_at(place.within, 0)].v * model->features[first].v;
}

// The shears of every block, on the states of the vector at `vector`, which are `stride` apart.
INLINE void shear_vector(const struct ss_model *model, ulong sheared, MATRIX double *vector, int stride) {
    for (; sheared; sheared &= sheared - 1) {
        int t = 63 - (int)clz(sheared & -sheared), order = model->shape->term[t].order;
        double shear = ss_cells_of(model, t)[SHEAR].v,
               half_squared = ss_cells_of(model, t)[HALF_SQUARED_SHEAR].v;
        MATRIX double *block = vector + model->shape->term[t].first * stride;
        for (int copy = model->shape->term[t].copies; copy > 0; copy--, block += order * stride) {
            block[0] += shear * block[stride];
            if (order == 3) {
                block[0] += half_squared * block[2 * stride];
                block[stride] += shear * block[2 * stride];
            }
        }
    }
}

// Downdates and decays `count` of the work-item's states from j, and returns their product with the features.
// All are read before any is written, so that the reads overlap.
INLINE double step_states(const struct ss_model *model, MATRIX double *matrix, int last_gain, double loss,
                          double own_decay, int j, int count) {
    double elements[AT_ONCE], sum = 0;
    UNROLL
    for (int k = 0; k < count; k++) {
        elements[k] =
            own_decay * model->decay[j + k].v * (ELEMENT(ITEM, j + k) - loss * ELEMENT(last_gain, j + k));
        sum += elements[k] * model->features[j + k].v;
    }
    UNROLL
    for (int k = 0; k < count; k++)
        ELEMENT(ITEM, j + k) = elements[k];
    return sum;
}

// It takes the arguments of run_jobs(), and writes the same records.
KERNEL(GROUP)
run_jobs(__global const struct ss_shape *shapes, __global const struct ss_job *jobs, long first, long count,
         __global const double *x, __global const double *noise, __global const double *columns,
         __global const double *numbers, __global const double *starts, __global const double *adjoints,
         __global double *by_job, __global double *by_row, int width, int options, int rank, double weight,
         __global double *workspace, long room, long history_from) {
    __local cell terms[MOST_TERMS * SS_TERM_CELLS], amplitude[GROUP], features[GROUP], decay[GROUP];
    __local double gain[GROUP];
#if IN_LOCAL
    __local double matrix[MOST_STATES * PITCH];
#else
    __global double *matrix = workspace + get_group_id(0) * room;
#endif
    if (get_group_id(0) >= count)
        return;
    long index = first + get_group_id(0);
    const struct ss_job job = jobs[index];
    const struct ss_model model = {shapes + job.shape, terms, amplitude, features, decay};
    const int states = model.shape->states, last_gain = states + width, column = ITEM - states;
    const int d = model.shape->d, time_input = model.shape->time, term_count = model.shape->terms;
    const bool has_state = ITEM < states, has_mean = !has_state && column < width;
    const struct place place = place_of(model.shape, has_state ? ITEM : 0);
    const struct ss_term term = model.shape->term[place.t];
    ulong sheared = 0;
    for (int t = 0; t < term_count; t++)
        sheared |= (ulong)(model.shape->term[t].order > 1) << t;
    for (int j = 0; j < states; j++)
        ELEMENT(ITEM, j) = 0;
    if (ITEM == 0) {
        ss_model_set(&model, numbers, job.values, job.origins);
        ss_transition(&model, 0, true);
    }
    SYNC;
    if (has_state)
        drive_row(&model, term.order, place, matrix);
    double nugget = numbers[job.values + model.shape->values], time = job.time, gap = -INFINITY;
    double precision = 0, innovation = 0, row_weight = 1, log_determinant = 0, gram[MOST_COLUMNS] = {0};
    double kept_variance = 1, kept_weight = 0, next = x[(long)job.first * d + time_input];
    for (long row = job.first; row < job.first + job.count; row++) {
        double now = next, y = has_mean ? columns[row * width + column] : 0;
        next = x[min(row + 1, (long)job.first + job.count - 1) * d + time_input];
        double variance = noise ? nugget + noise[row] : nugget;
        bool changed = fabs(now - time - gap) > job.slack;
        gap = changed ? now - time : gap;
        time = now;
        SYNC;
        if (changed && ITEM < term_count)
            ss_term_transition(&model, ITEM, gap * ss_cells_of(&model, ITEM)[RATE].v);
        if (has_state)
            features[ITEM].v = feature_of(&model, &term, place, x + row * d);
        SYNC;
        if (ITEM <= last_gain)
            shear_vector(&model, sheared, &ELEMENT(ITEM, 0), PITCH);
        SYNC;
        if (has_state)
            shear_vector(&model, sheared, &ELEMENT(0, ITEM), 1);
        SYNC;
        if (ITEM < last_gain) {
            double loss = precision * (has_state ? ELEMENT(last_gain, ITEM) : -innovation);
            double own_decay = has_state ? decay[ITEM].v : 1, sum = 0;
            int j = 0;
            ROLLED
            for (; j + AT_ONCE <= states; j += AT_ONCE)
                sum += step_states(&model, matrix, last_gain, loss, own_decay, j, AT_ONCE);
            ROLLED
            for (; j < states; j++)
                sum += step_states(&model, matrix, last_gain, loss, own_decay, j, 1);
            gain[ITEM] = innovation =
                has_state ? sum + drive_row(&model, term.order, place, matrix) : y - sum;
        }
        SYNC;
        _Pragma("unroll 4") for (int j = 0; j < states; j++) variance += features[j].v * gain[j];
        precision = 1 / variance;
        if (has_state)
            ELEMENT(last_gain, ITEM) = gain[ITEM];
        UNROLL
        for (int k = 0; k < MOST_COLUMNS; k++) {
            if (has_mean && k <= column)
                gram[k] += row_weight * precision * innovation * gain[states + k];
        }
        // Each work-item keeps a row's variance, and they take their logarithms together.
        int keeper = (int)(row - job.first) % GROUP;
        if (ITEM == keeper)
            kept_variance = variance, kept_weight = row_weight;
        if ((keeper == GROUP - 1 || row + 1 == job.first + job.count) && ITEM <= keeper)
            log_determinant += kept_variance > 1e-300 ? kept_weight * log(kept_variance) : NAN;
        row_weight *= options & SS_WEIGHTED ? job.growth : 1;
    }
    __global double *record = by_job + index * (1 + SS_TRIANGLE(width));
    SYNC;
    gain[ITEM] = log_determinant;
    SYNC;
    for (int item = 1; ITEM == 0 && item < GROUP; item++)
        log_determinant += gain[item];
    if (ITEM == 0)
        record[0] = log_determinant;
    UNROLL
    for (int k = 0; k < MOST_COLUMNS; k++) {
        if (has_mean && k <= column)
            record[1 + SS_TRIANGLE(column) + k] = gram[k];
    }
}
