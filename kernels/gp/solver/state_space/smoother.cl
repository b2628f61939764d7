// The backward pass, in the form that inverts no covariance. Both C and OpenCL C.
//
// Its state is the adjoint of the filter's: r, the derivative of the later rows' log likelihood by the
// filter's mean m, and N, minus the second derivative. The smoothed state has the mean m + P r and the
// covariance P - P N P. Going back, a row is ss_weigh(), ss_absorb(), then ss_retreat().

struct ss_smoother {
    WORK cell *state, *adjoint; // N, and after it r for each column
    WORK cell *pulled;          // N P h
    WORK cell *solved;          // the row's element of K^-1 y, for each column
    WORK cell *spare;           // a vector
    WORK cell *by_amplitude;    // sums of derivatives by the logarithm of each state's amplitude
    WORK cell *by_feature;      // the derivative by each feature of one row
    WORK cell *gradient;        // by the logarithm of each value, then by the noise itself
};

// Takes SS_SMOOTHER_CELLS from `cells`, and starts as if no rows came later.
INLINE void ss_smoother_open(struct ss_smoother *smoother, const struct ss_filter *filter, WORK cell *cells) {
    long states = filter->states;
    smoother->state = cells;
    smoother->adjoint = cells + SS_TRIANGLE(states);
    smoother->pulled = smoother->adjoint + states * filter->width;
    smoother->spare = smoother->pulled + states;
    smoother->by_amplitude = smoother->spare + states;
    smoother->by_feature = smoother->by_amplitude + states;
    smoother->solved = smoother->by_feature + states;
    smoother->gradient = smoother->solved + filter->width;
    ss_clear(cells, SS_SMOOTHER_CELLS(filter->model.shape->values, states, filter->width));
}

// to = matrix * vector, for a symmetric matrix.
INLINE void ss_multiply(WORK const cell *restrict matrix, WORK const cell *restrict vector, int states,
                        WORK cell *restrict to) {
    SMALL_LOOP for (int i = 0; i < states; i++, matrix += i) {
        real own = vector[i].v, sum = matrix[i].v * own;
        SMALL_LOOP for (int j = 0; j < i; j++) {
            sum += matrix[j].v * vector[j].v;
            to[j].v += matrix[j].v * own;
        }
        to[i].v = sum;
    }
}

// With the filter's gain and innovations those of a row: leaves in `solved` its residuals given all other
// rows' part in them, and returns what the later rows take from its variance.
INLINE real ss_weigh(const struct ss_smoother *smoother, const struct ss_filter *filter) {
    int states = filter->states;
    SMALL_LOOP for (int c = 0; c < filter->width; c++) {
        smoother->solved[c].v =
            filter->innovation[c].v - ss_dot(filter->gain, smoother->adjoint + (long)c * states, states);
    }
    ss_multiply(smoother->state, filter->gain, states, smoother->pulled);
    return ss_dot(filter->gain, smoother->pulled, states);
}

// Takes in the row, and returns its diagonal element of K^-1.
INLINE real ss_absorb(const struct ss_smoother *smoother, const struct ss_filter *filter, real precision,
                      real taken) {
    int states = filter->states;
    WORK const cell *h = filter->model.features;
    WORK cell *row = smoother->state, *half_step = smoother->spare;
    real diagonal = precision + precision * (precision * taken);
    SMALL_LOOP for (int i = 0; i < states; i++, row += i) {
        half_step[i].v = 0.5 * diagonal * h[i].v - precision * smoother->pulled[i].v;
        SMALL_LOOP for (int j = 0; j <= i; j++) row[j].v += h[i].v * half_step[j].v + half_step[i].v * h[j].v;
    }
    SMALL_LOOP for (int c = 0; c < filter->width; c++, row += states) {
        real solved = smoother->solved[c].v *= precision;
        SMALL_LOOP for (int i = 0; i < states; i++) row[i].v += solved * h[i].v;
    }
    return diagonal;
}

// Goes back over the gap before a row.
INLINE void ss_retreat(const struct ss_smoother *smoother, struct ss_filter *filter, real gap, real slack) {
    WORK const cell *decay = filter->model.decay;
    WORK cell *row = smoother->state;
    ss_set_gap(filter, gap, slack);
    SMALL_LOOP for (int i = 0; i < filter->states; i++, row += i) {
        SMALL_LOOP for (int j = 0; j <= i; j++) row[j].v *= decay[i].v * decay[j].v;
    }
    ss_decay(filter, smoother->adjoint, filter->width);
    ss_shear_all(&filter->model, smoother->state, filter->width, true);
}

// The rest is the gradient of -(weight log|K| + the sum of y' K^-1 y) / 2. These follow ss_absorb(), with the
// filter's state that before the row, and its means are spoiled.

// The derivative by the row's features. It smooths the filter's means on the way.
INLINE void ss_by_features(const struct ss_smoother *smoother, const struct ss_filter *filter, double weight,
                           real precision, real diagonal) {
    int states = filter->states;
    WORK cell *by = smoother->by_feature;
    ss_multiply(filter->state, smoother->pulled, states, by);
    SMALL_LOOP for (int i = 0; i < states; i++) by[i].v =
        weight * (precision * by[i].v - diagonal * filter->gain[i].v);
    SMALL_LOOP for (int c = 0; c < filter->width; c++) {
        WORK cell *mean = filter->mean + (long)c * states;
        ss_multiply(filter->state, smoother->adjoint + (long)c * states, states, smoother->spare);
        SMALL_LOOP for (int i = 0; i < states; i++) by[i].v +=
            smoother->solved[c].v * (mean[i].v += smoother->spare[i].v);
    }
    SMALL_LOOP for (int i = 0; i < states; i++) smoother->by_amplitude[i].v +=
        by[i].v * filter->model.features[i].v;
}

// The derivative by element (i, j) of the drift matrix F, for a unit of time before the row.
INLINE real ss_by_drift(const struct ss_smoother *smoother, const struct ss_filter *filter, double weight,
                        int i, int j) {
    long states = filter->states;
    real sum = 0;
    SMALL_LOOP for (int l = 0; l < states; l++) sum -=
        smoother->state[ss_at(i, l)].v * filter->state[ss_at(j, l)].v;
    sum *= weight;
    SMALL_LOOP for (int c = 0; c < filter->width; c++) sum +=
        smoother->adjoint[c * states + i].v * filter->mean[c * states + j].v;
    return sum;
}

// The derivative by the time u that a term's envelopes had before the row: their mean moves by F m, and their
// covariance by F P + P F' and the diffusion.
INLINE real ss_by_time(const struct ss_smoother *smoother, const struct ss_filter *filter,
                       SHAPE const struct ss_term *term, double weight) {
    real sum = 0;
    SMALL_LOOP for (int k = 0; k < term->copies * term->order; k++) {
        int i = term->first + k, place = k % term->order;
        SMALL_LOOP for (int next = !ss_fades(term, place); next < 1 + (place + 1 < term->order); next++)
            sum += (next ? 1.0 : -1.0) * ss_by_drift(smoother, filter, weight, i, i + next);
        if (place + 1 < term->order)
            continue;
        real square = -weight * smoother->state[ss_at(i, i)].v;
        SMALL_LOOP for (int c = 0; c < filter->width; c++) {
            real adjoint = smoother->adjoint[(long)c * filter->states + i].v;
            square += adjoint * adjoint;
        }
        sum += 0.5 * ss_diffusion(term) * square;
    }
    return sum;
}

INLINE void ss_by_terms(const struct ss_smoother *smoother, const struct ss_filter *filter, double weight,
                        real gap, GLOBAL const double *x, whole at) {
    SMALL_LOOP for (int t = 0; t < filter->model.shape->terms; t++) {
        SHAPE const struct ss_term *term = &filter->model.shape->term[t];
        WORK cell *own = ss_cells_of(&filter->model, t);
        if (term->length_scale != SS_NONE) {
            real u = gap * own[RATE].v, by_time = u * ss_by_time(smoother, filter, term, weight);
            own[BY_RATE].v += term->envelope == SS_TREND ? by_time : u < FORGOTTEN ? by_time : (real)0;
        }
        if (term->period == SS_NONE)
            continue;
        WORK const cell *h = filter->model.features + term->first, *by = smoother->by_feature + term->first;
        real by_angle = 0;
        ROLLED
        for (int k = 1; 2 * k < term->copies; k++) {
            int sine = 2 * k * term->order, cosine = sine - term->order;
            by_angle += k * (by[sine].v * h[cosine].v - by[cosine].v * h[sine].v);
        }
        real turns = (gather(x, at + term->cycle_input) - own[CYCLE_ORIGIN].v) * own[FREQUENCY].v;
        own[BY_PERIOD].v -= 2 * M_PI * turns * by_angle;
    }
}

INLINE void ss_credit(const struct ss_smoother *smoother, int value, real amount) {
    if (value != SS_NONE)
        smoother->gradient[value].v += amount;
}

// After the last row: turns the sums into derivatives by the logarithm of each value.
INLINE void ss_finish_gradient(const struct ss_smoother *smoother, const struct ss_filter *filter,
                               GLOBAL const double *numbers, whole values) {
    SMALL_LOOP for (int t = 0; t < filter->model.shape->terms; t++) {
        SHAPE const struct ss_term *term = &filter->model.shape->term[t];
        WORK const cell *own = ss_cells_of(&filter->model, t), *by = smoother->by_amplitude + term->first;
        real by_size = 0;
        SMALL_LOOP for (int i = 0; i < term->copies * term->order; i += term->order) by_size += by[i].v;
        SMALL_LOOP for (int f = 0; f < SS_FACTORS; f++)
            ss_credit(smoother, term->variances[f], 0.5 * by_size);
        ss_credit(smoother, term->line_scale, -by_size);
        ss_credit(smoother, term->length_scale,
                  (term->envelope == SS_TREND ? by_size : (real)0) - own[BY_RATE].v);
        ss_credit(smoother, term->period, own[BY_PERIOD].v);
        if (term->period == SS_NONE)
            continue;
        WORK cell *variance = smoother->spare, *slope = smoother->pulled;
        real length_scale = ss_value(numbers, values, term->cycle_scale);
        ROLLED
        for (int derivative = 0; derivative < 2; derivative++)
            ss_harmonics(term, length_scale, derivative, derivative ? slope : variance);
        ROLLED
        for (int i = 0; i < term->copies * term->order; i += term->order) {
            ss_credit(smoother, term->cycle_scale,
                      variance[i].v > 0 ? 0.5 * by[i].v * slope[i].v / variance[i].v : (real)0);
        }
    }
}
