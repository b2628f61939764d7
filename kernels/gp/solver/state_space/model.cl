// A kernel as a state-space model: its features and its transitions. Both C and OpenCL C.
//
// Envelopes have unit variance, and their time u is in units of their own rate. A Matern process of order k
// is a chain of k first-order filters, x_i' = -x_i + x_(i+1), with white noise into the last. A trend is the
// integral of one such filter. So every transition is a few shears, x_i += c x_j for i < j, and then a decay.

// The cells of each term.
enum {
    RATE,
    FREQUENCY,
    CYCLE_ORIGIN,
    LINE_ORIGIN,
    SHEAR,
    HALF_SQUARED_SHEAR,
    DRIVE,
    BY_RATE = DRIVE + 6,
    BY_PERIOD
};

// Past this many of its time constants a process has forgotten all, and its products would be subnormal.
#define FORGOTTEN 230.0

struct ss_model {
    SHAPE const struct ss_shape *shape;
    WORK cell *terms;
    WORK cell *amplitude, *features, *decay; // for each state
};

INLINE WORK cell *ss_cells_of(const struct ss_model *model, int t) {
    return model->terms + (long)t * SS_TERM_CELLS;
}

INLINE long ss_at(int i, int j) {
    return i > j ? SS_TRIANGLE((long)i) + j : SS_TRIANGLE((long)j) + i;
}

// The power of the white noise into an envelope's last state.
INLINE double ss_diffusion(SHAPE const struct ss_term *term) {
    return term->envelope == SS_CONSTANT      ? 0
           : term->envelope == SS_RANDOM_WALK ? 1
           : term->envelope == SS_TREND       ? 2
           : term->order == 3                 ? 16.0 / 3
                                              : 2 * term->order;
}

// Whether the i-th state of an envelope has the term -x_i in its derivative.
INLINE bool ss_fades(SHAPE const struct ss_term *term, int i) {
    return term->envelope == SS_MATERN || (term->envelope == SS_TREND && i == 1);
}

// The variance of each copy of a periodic factor, or its derivative by the logarithm of the length scale,
// written `order` apart. They are the discrete Fourier transform of the kernel at `copies` even phases, which
// is exact for inputs that lie on those phases, and elsewhere errs by the harmonics past the last.
INLINE void ss_harmonics(SHAPE const struct ss_term *term, real length_scale, bool derivative,
                         WORK cell *to) {
    int copies = term->copies;
    long order = term->order;
    ROLLED
    for (int j = 0; j < copies; j++)
        to[j * order].v = 0;
    ROLLED
    for (int lag = 0; 2 * lag <= copies; lag++) {
        struct phase step = phase_of((real)((double)lag / copies)), phase = step;
        real distance = fmin((1 - step.cosine) / (length_scale * length_scale), (real)FORGOTTEN);
        real value = exp(-distance) * ((lag == 0 || 2 * lag == copies ? 1.0 : 2.0) / copies);
        value = derivative ? 2 * distance * value : value;
        to[0].v += value;
        ROLLED
        for (int j = 1; j < copies; j += 2) {
            to[j * order].v += (j + 1 == copies ? 1 : 2) * value * phase.cosine;
            phase = add_phases(phase, step);
        }
    }
    ROLLED
    for (int j = 2; j < copies; j += 2)
        to[j * order].v = to[(j - 1) * order].v;
}

INLINE real ss_value(GLOBAL const double *numbers, whole values, int index) {
    return index == SS_NONE ? (real)1 : gather(numbers, values + index);
}

INLINE void ss_model_set(const struct ss_model *model, GLOBAL const double *numbers, whole values,
                         whole origins) {
    SMALL_LOOP for (int t = 0; t < model->shape->terms; t++) {
        SHAPE const struct ss_term *term = &model->shape->term[t];
        WORK cell *own = ss_cells_of(model, t), *amplitude = model->amplitude + term->first;
        real variance = 1, length_scale = ss_value(numbers, values, term->length_scale);
        SMALL_LOOP for (int f = 0; f < SS_FACTORS; f++) variance *=
            ss_value(numbers, values, term->variances[f]);
        real size = (term->envelope == SS_TREND ? length_scale : (real)1) /
                    ss_value(numbers, values, term->line_scale);
        own[RATE].v = sqrt(term->envelope == SS_MATERN ? 2.0 * term->order - 1 : 1.0) / length_scale;
        own[FREQUENCY].v = 1 / ss_value(numbers, values, term->period);
        own[CYCLE_ORIGIN].v = gather(numbers, origins + 2L * t);
        own[LINE_ORIGIN].v = gather(numbers, origins + (2L * t + 1));
        own[BY_RATE].v = own[BY_PERIOD].v = 0;
        SMALL_LOOP for (int i = 0; i < term->copies * term->order; i++) amplitude[i].v = i % term->order == 0;
        if (term->period != SS_NONE)
            ss_harmonics(term, ss_value(numbers, values, term->cycle_scale), false, amplitude);
        SMALL_LOOP for (int i = 0; i < term->copies * term->order; i++) {
            amplitude[i].v = size * sqrt(variance * fmax(amplitude[i].v, (real)0));
            model->features[term->first + i].v = amplitude[i].v;
            model->decay[term->first + i].v = 1;
        }
    }
}

// Sets the features to those of the point at `x + at`. With `bare`, linear factors are left out.
INLINE void ss_locate(const struct ss_model *model, GLOBAL const double *x, whole at, int bare) {
    SMALL_LOOP for (int t = 0; t < model->shape->terms; t++) {
        SHAPE const struct ss_term *term = &model->shape->term[t];
        if (term->period == SS_NONE && term->line_input == SS_NONE)
            continue;
        WORK const cell *own = ss_cells_of(model, t), *amplitude = model->amplitude + term->first;
        WORK cell *h = model->features + term->first;
        long order = term->order;
        real line = 1;
        if (term->line_input != SS_NONE && (!bare || term->levels))
            line = gather(x, at + term->line_input) - own[LINE_ORIGIN].v;
        h[0].v = amplitude[0].v * line;
        ROLLED
        for (int j = 0; j < term->levels; j++)
            h[j * order].v = line == j ? amplitude[j * order].v : (real)0;
        if (term->period == SS_NONE)
            continue;
        real turns = (gather(x, at + term->cycle_input) - own[CYCLE_ORIGIN].v) * own[FREQUENCY].v;
        struct phase step = phase_of(turns), phase = {line * step.cosine, line * step.sine};
        ROLLED
        for (int j = 1; j < term->copies; j += 2) {
            h[j * order].v = amplitude[j * order].v * phase.cosine;
            if (j + 1 < term->copies)
                h[(j + 1) * order].v = amplitude[j * order].v * phase.sine;
            phase = add_phases(phase, step);
        }
    }
}

// The regularised incomplete gamma function P(k + 1, z) for k = 0 to 4, each to full relative accuracy, given
// e = exp(-z). Differences from the stationary covariance would lose all of it for short gaps.
INLINE void ss_gammas(real z, real e, real *p) {
    real series = 1, powers[5] = {e};
    UNROLL
    for (int j = 18; j > 5; j--)
        series = 1 + series * (z * (1.0 / j));
    UNROLL
    for (int k = 1; k < 5; k++)
        powers[k] = powers[k - 1] * (z * (1.0 / k));
    p[4] = z < 0.5 ? powers[4] * (z * 0.2) * series
                   : 1 - (powers[0] + powers[1] + powers[2] + powers[3] + powers[4]);
    UNROLL
    for (int k = 4; k > 0; k--)
        p[k - 1] = p[k] + powers[k];
}

// The variance that a trend's level gains in time u, given w = 1 - exp(-u).
INLINE real ss_trend_drive(real u, real w) {
    real series = 0;
    UNROLL
    for (int j = 14; j > 2; j--)
        series = series * w + 2.0 / j;
    return w < 0.05 ? series * w * w * w : 2 * (u - w) - w * w;
}

// Sets one term's transition over the time u: its shears, its decays, and the covariance that it adds.
INLINE void ss_term_transition(const struct ss_model *model, int t, real u) {
    SHAPE const struct ss_term *term = &model->shape->term[t];
    WORK cell *own = ss_cells_of(model, t), *drive = own + DRIVE;
    if (term->envelope == SS_CONSTANT || term->envelope == SS_RANDOM_WALK) {
        drive[0].v = term->envelope == SS_CONSTANT ? (real)0 : u;
        return;
    }
    real held = fmin(u, (real)FORGOTTEN), e = exp(-held), p[5];
    e = u < FORGOTTEN ? e : (real)0;
    ss_gammas(2 * held, e * e, p);
    own[SHEAR].v = held;
    own[HALF_SQUARED_SHEAR].v = 0.5 * held * held;
    if (term->envelope == SS_TREND) {
        real w = own[SHEAR].v = p[0] / (1 + e);
        drive[0].v = ss_trend_drive(u, w), drive[1].v = w * w, drive[2].v = p[0];
    } else if (term->order == 1) {
        drive[0].v = p[0];
    } else if (term->order == 2) {
        drive[0].v = p[2], drive[1].v = p[1], drive[2].v = 2 * p[0];
    } else {
        drive[0].v = p[4], drive[1].v = p[3], drive[2].v = 4.0 / 3 * p[2];
        drive[3].v = 2.0 / 3 * p[2], drive[4].v = 4.0 / 3 * p[1], drive[5].v = 8.0 / 3 * p[0];
    }
    int skipped = term->envelope == SS_TREND;
    SMALL_LOOP for (int i = skipped; i < term->copies * term->order; i += 1 + skipped)
        model->decay[term->first + i]
            .v = e;
}

// With `from_nothing`, the gap is that from the infinite past, which leaves fading states stationary.
INLINE void ss_transition(const struct ss_model *model, real gap, bool from_nothing) {
    SMALL_LOOP for (int t = 0; t < model->shape->terms; t++) {
        SHAPE const struct ss_term *term = &model->shape->term[t];
        WORK cell *own = ss_cells_of(model, t);
        ss_term_transition(model, t, from_nothing ? (real)FORGOTTEN : gap * own[RATE].v);
        if (from_nothing && term->envelope != SS_MATERN) {
            own[DRIVE].v = term->envelope == SS_CONSTANT;
            own[DRIVE + 1].v = 0;
        }
    }
}

// x_i += c x_j, for `count` vectors and for the symmetric matrix that comes before them.
INLINE void ss_shear(WORK cell *state, int states, int count, int i, int j, real c) {
    int low = i < j ? i : j;
    WORK cell *row_i = state + ss_at(i, 0), *row_j = state + ss_at(j, 0);
    row_i[i].v += c * state[ss_at(i, j)].v;
    SMALL_LOOP for (int l = 0; l < low; l++) row_i[l].v += c * row_j[l].v;
    SMALL_LOOP for (int l = low; l < states; l++) {
        if (l != i)
            state[ss_at(i, l)].v += c * state[ss_at(j, l)].v;
    }
    row_i[i].v += c * state[ss_at(i, j)].v;
    WORK cell *vector = state + SS_TRIANGLE((long)states);
    SMALL_LOOP for (int k = 0; k < count; k++, vector += states) vector[i].v += c * vector[j].v;
}

// All the shears of the transition, or of its transpose.
INLINE void ss_shear_all(const struct ss_model *model, WORK cell *state, int count, bool transposed) {
    SMALL_LOOP for (int t = 0; t < model->shape->terms; t++) {
        SHAPE const struct ss_term *term = &model->shape->term[t];
        int shears = SS_TRIANGLE(term->order - 1);
        SMALL_LOOP for (int copy = 0; shears && copy < term->copies; copy++) {
            int first = term->first + copy * term->order;
            SMALL_LOOP for (int s = 0; s < shears; s++) {
                int which = transposed ? shears - 1 - s : s; // (0, 1), (0, 2), (1, 2)
                int i = first + (which == 2), j = first + 1 + (which > 0);
                ss_shear(state, model->shape->states, count, transposed ? j : i, transposed ? i : j,
                         ss_cells_of(model, t)[which == 1 ? HALF_SQUARED_SHEAR : SHEAR].v);
            }
        }
    }
}
