// Kalman's filter, for several columns of data at once. Both C and OpenCL C.
//
// A row is ss_advance(), ss_locate(), ss_project(), then ss_observe(). To pass over the covariance once for
// each row, the downdate by one row waits for the next row's ss_project().

struct ss_filter {
    struct ss_model model;
    int states, width;
    WORK cell *state;      // see SS_STATE_SIZE
    WORK cell *mean;       // the part of it after the covariance
    WORK cell *pending;    // follows the means. The covariance is still to lose pending pending' * precision
    WORK cell *gain;       // P h
    WORK cell *innovation; // for each column
    WORK cell *gram;       // the sum of their products, times the precision
    real precision;        // of the last innovation
    real gap;              // of the model's transition
};

// Takes SS_FILTER_CELLS from `cells`.
INLINE void ss_filter_open(struct ss_filter *filter, SHAPE const struct ss_shape *shape, int width,
                           WORK cell *cells) {
    int states = shape->states;
    filter->model.shape = shape;
    filter->states = states;
    filter->width = width;
    filter->state = cells;
    filter->mean = cells + SS_TRIANGLE((long)states);
    filter->pending = filter->mean + (long)states * width;
    filter->gain = filter->pending + states;
    filter->model.amplitude = filter->gain + states;
    filter->model.features = filter->model.amplitude + states;
    filter->model.decay = filter->model.features + states;
    filter->model.terms = filter->model.decay + states;
    filter->innovation = filter->model.terms + (long)shape->terms * SS_TERM_CELLS;
    filter->gram = filter->innovation + width;
}

INLINE void ss_clear(WORK cell *cells, long count) {
    SMALL_LOOP for (long i = 0; i < count; i++) cells[i].v = 0;
}

// A state that is known to be 0.
INLINE void ss_filter_reset(struct ss_filter *filter) {
    ss_clear(filter->state, SS_STATE_SIZE((long)filter->states, filter->width + 1));
    ss_clear(filter->gram, SS_TRIANGLE((long)filter->width));
    filter->precision = 0;
    filter->gap = -INFINITY;
}

// Adds the transition's own covariance Q to the state's, and Q h to the gain.
INLINE void ss_drive(const struct ss_filter *filter) {
    SMALL_LOOP for (int t = 0; t < filter->model.shape->terms; t++) {
        SHAPE const struct ss_term *term = &filter->model.shape->term[t];
        WORK const cell *drive = ss_cells_of(&filter->model, t) + DRIVE;
        int order = term->order, end = term->first + term->copies * order;
        SMALL_LOOP for (int i = 0; i < order; i++) {
            SMALL_LOOP for (int j = 0; j <= i; j++) {
                real q = drive[SS_TRIANGLE(i) + j].v;
                SMALL_LOOP for (int first = term->first; first < end; first += order) {
                    filter->state[SS_TRIANGLE((long)first + i) + first + j].v += q;
                    if (j == 0)
                        filter->gain[first + i].v += q * filter->model.features[first].v;
                }
            }
        }
    }
}

// After ss_filter_reset(): the prior, with random walks and trends at their origin.
INLINE void ss_filter_start(struct ss_filter *filter) {
    ss_clear(filter->gain, filter->states);
    ss_transition(&filter->model, (real)0, true);
    ss_drive(filter);
}

INLINE void ss_set_gap(struct ss_filter *filter, real gap, real slack) {
    gap = fabs(gap - filter->gap) <= slack ? filter->gap : gap;
    if (ANY(gap != filter->gap))
        ss_transition(&filter->model, gap, false);
    filter->gap = gap;
}

INLINE void ss_decay(const struct ss_filter *filter, WORK cell *vectors, int count) {
    SMALL_LOOP for (int k = 0; k < count; k++, vectors += filter->states) {
        SMALL_LOOP for (int i = 0; i < filter->states; i++) vectors[i].v *= filter->model.decay[i].v;
    }
}

// Moves the means over a gap, and starts to move the covariance.
INLINE void ss_advance(struct ss_filter *filter, real gap, real slack) {
    ss_set_gap(filter, gap, slack);
    ss_shear_all(&filter->model, filter->state, filter->width + 1, false);
    ss_decay(filter, filter->mean, filter->width + 1);
}

INLINE real ss_dot(WORK const cell *a, WORK const cell *b, int count) {
    real sum = 0;
    SMALL_LOOP for (int i = 0; i < count; i++) sum += a[i].v * b[i].v;
    return sum;
}

// Finishes the covariance P, and sets the gain to P h. Returns the variance of the function, h' P h.
INLINE real ss_project(struct ss_filter *filter) {
    WORK const cell *restrict pending = filter->pending, *restrict decay = filter->model.decay;
    WORK const cell *restrict h = filter->model.features;
    WORK cell *restrict gain = filter->gain, *restrict row = filter->state;
    int i = 0;
    if (filter->states % 2) {
        row[0].v = decay[0].v * decay[0].v * row[0].v - filter->precision * pending[0].v * pending[0].v;
        gain[0].v = row[0].v * h[0].v;
        row++, i++;
    }
    // Two rows at a time share their loads.
    SMALL_LOOP for (; i < filter->states; row += 2 * i + 3, i += 2) {
        WORK cell *restrict next = row + i + 1;
        real loss0 = filter->precision * pending[i].v, loss1 = filter->precision * pending[i + 1].v;
        real decay0 = decay[i].v, decay1 = decay[i + 1].v, h0 = h[i].v, h1 = h[i + 1].v;
        real p00 = decay0 * decay0 * row[i].v - loss0 * pending[i].v;
        real p10 = decay1 * decay0 * next[i].v - loss1 * pending[i].v;
        real p11 = decay1 * decay1 * next[i + 1].v - loss1 * pending[i + 1].v;
        real sum0 = p00 * h0 + p10 * h1, sum1 = p10 * h0 + p11 * h1;
        row[i].v = p00, next[i].v = p10, next[i + 1].v = p11;
        DISJOINT_LOOP for (int j = 0; j < i; j++) {
            real p0 = decay0 * decay[j].v * row[j].v - loss0 * pending[j].v;
            real p1 = decay1 * decay[j].v * next[j].v - loss1 * pending[j].v;
            row[j].v = p0, next[j].v = p1;
            sum0 += p0 * h[j].v, sum1 += p1 * h[j].v;
            gain[j].v = p1 * h1 + (p0 * h0 + gain[j].v);
        }
        gain[i].v = sum0, gain[i + 1].v = sum1;
    }
    ss_drive(filter);
    return ss_dot(filter->model.features, filter->gain, filter->states);
}

// Takes in the row whose data are in `innovation`, and leaves its innovations there. A precision of 0 changes
// no state. The Gram matrix counts the row `weight` times.
INLINE void ss_observe(struct ss_filter *filter, real precision, real weight) {
    int states = filter->states;
    WORK cell *mean = filter->mean, *gram = filter->gram;
    filter->precision = precision;
    SMALL_LOOP for (int i = 0; i < states; i++) filter->pending[i].v = filter->gain[i].v;
    SMALL_LOOP for (int c = 0; c < filter->width; c++, mean += states, gram += c) {
        real weighted = (filter->innovation[c].v -= ss_dot(filter->model.features, mean, states)) * precision;
        SMALL_LOOP for (int i = 0; i < states; i++) mean[i].v += weighted * filter->gain[i].v;
        weighted *= weight;
        SMALL_LOOP for (int k = 0; k <= c; k++) gram[k].v += weighted * filter->innovation[k].v;
    }
}

// Makes the pending downdate, so that `state` is that after the last row.
INLINE void ss_settle(struct ss_filter *filter) {
    WORK cell *row = filter->state;
    SMALL_LOOP for (int i = 0; i < filter->states; i++, row += i) {
        real loss = filter->precision * filter->pending[i].v;
        SMALL_LOOP for (int j = 0; j <= i; j++) row[j].v -= loss * filter->pending[j].v;
    }
    filter->precision = 0;
}
