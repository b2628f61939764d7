// The covariance functions, for `real`: a double or a vector of them, one pair of points in each lane.
//
// Source that comes before this is phase.cl, and what defines
//   real                                       and REAL_BITS(x), BITS_REAL(x): as_long and as_double for it
//   pair_t, first(pair, f), second(pair, f)    feature f of the two points, as `real`
//   sink_t, emit(sink, slot, real)             adds a term to one of the sums that a derivative is made of
// and the source generated from the tree, which comes after, defines
//   real covariance(packed, pair)
//   void covariance_by_parameters(packed, pair, real weight, sink)    emits weight * dk, for each slot
//   void covariance_by_features(packed, pair, real weight, sink)      the same by each feature of `first`
// where `packed` is the `__global const double *` that gp_covariance_send() filled.
//
// Every leaf is variance * f(s), where s sums a term for each of its features. A new kernel is its f, below,
// and a row of gp_kernel_kinds. `packed` starts with the number of leaves and a header word for each; after
// those, each leaf has a slot for its variance, one for its shape, and one for each feature, which holds 1 /
// length scale, negated for a category. A leaf with angles then has a slot for each element of their matrix.

#define PACKED __global const double *restrict packed

// exp(-u) for u >= 0, to an ulp, without branches. It is 0 from 1e-100 down, where products would soon be
// subnormal, and slow.
INLINE real decay(real u) {
    const double round = 0x1.8p52;
    real shifted = round - u * M_LOG2E, power = shifted - round;
    real r = -u - power * 0x1.62e42feep-1 - power * 0x1.a39ef35793c76p-33;
    real sum = 1.0 / 6227020800;
    sum = sum * r + 1.0 / 479001600, sum = sum * r + 1.0 / 39916800, sum = sum * r + 1.0 / 3628800;
    sum = sum * r + 1.0 / 362880, sum = sum * r + 1.0 / 40320, sum = sum * r + 1.0 / 5040;
    sum = sum * r + 1.0 / 720, sum = sum * r + 1.0 / 120, sum = sum * r + 1.0 / 24, sum = sum * r + 1.0 / 6;
    sum = sum * r + 0.5, sum = sum * r + 1, sum = sum * r + 1;
    return u < 230 ? BITS_REAL(REAL_BITS(sum) + (REAL_BITS(shifted) << 52)) : (real)0;
}

// f(s), df/ds and df/dlog(shape).
struct profile {
    real value, slope, by_shape;
};

INLINE struct profile matern12(real s, double shape) {
    real r = sqrt(s), e = decay(r);
    return (struct profile){e, r > 0 ? -0.5 * e / r : (real)0, 0};
}

// Matern 1/2 of a distance that is not squared.
INLINE struct profile exponential_decay(real s, double shape) {
    real e = decay(s);
    return (struct profile){e, -e, 0};
}

INLINE struct profile matern32(real s, double shape) {
    real u = sqrt(3 * s), e = decay(u);
    return (struct profile){e + u * e, -1.5 * e, 0};
}

INLINE struct profile matern52(real s, double shape) {
    real u = sqrt(5 * s), e = decay(u);
    return (struct profile){(1 + u + 5.0 / 3 * s) * e, -5.0 / 6 * (1 + u) * e, 0};
}

INLINE struct profile rbf(real s, double shape) {
    real e = decay(0.5 * s);
    return (struct profile){e, -0.5 * e, 0};
}

INLINE struct profile any_matern(real s, double nu) {
    if (nu < 1)
        return matern12(s, nu);
    if (nu < 2)
        return matern32(s, nu);
    if (nu < 3)
        return matern52(s, nu);
    return rbf(s, nu);
}

INLINE struct profile rational_quadratic(real s, double alpha) {
    real t = s * (0.5 / alpha), logarithm = log1p(t), e = decay(alpha * logarithm), share = e / (1 + t);
    return (struct profile){e, -0.5 * share, alpha * (t * share - logarithm * e)};
}

INLINE struct profile periodic(real s, double period) {
    real e = decay(2 * s);
    return (struct profile){e, -2 * e, 0};
}

INLINE struct profile linear(real s, double shape) {
    return (struct profile){s, 1, 0};
}

// These three are all in their one term.
INLINE struct profile random_walk(real s, double shape) {
    return linear(s, shape);
}

INLINE struct profile trend(real s, double shape) {
    return linear(s, shape);
}

INLINE struct profile categorical(real s, double shape) {
    return linear(s, shape);
}

// enum gp_metric, and the flags that src/gp/kernel/source.c adds to it. Each leaf's is a constant.
enum { SQUARED_GAP, SQUARED_SINE, DOT, OVERLAP, INTEGRATED_DECAY, LEVEL_TABLE, ROTATED_GAP, ABSOLUTE_GAP };
enum { HAS_CATEGORIES = 16, HAS_SCALES = 32 };

// One feature's term of s, and its derivatives by the first point, log(length scale) and log(period).
struct term {
    real value, by_first, by_scale, by_shape;
};

INLINE struct term squared_gap(real gap, double scale) {
    gap *= scale;
    return (struct term){gap * gap, 2 * scale * gap, -2 * (gap * gap), 0};
}

// The integrals of exp(-t / l) from 0 to `span`, once and twice, and their derivatives by log(l). Both are
// written with (u - 1 + exp(-u)) / u^2, which is summed as a series where it would cancel.
struct integrals {
    real once, twice, once_by_scale, twice_by_scale;
};

INLINE struct integrals integrate_decay(real span, double scale) {
    real u = span * scale, e = decay(u), inverse = 1 / u, sum = 1.0 / 1307674368000;
    sum = 1.0 / 87178291200 - sum * u, sum = 1.0 / 6227020800 - sum * u, sum = 1.0 / 479001600 - sum * u;
    sum = 1.0 / 39916800 - sum * u, sum = 1.0 / 3628800 - sum * u, sum = 1.0 / 362880 - sum * u;
    sum = 1.0 / 40320 - sum * u, sum = 1.0 / 5040 - sum * u, sum = 1.0 / 720 - sum * u;
    sum = 1.0 / 120 - sum * u, sum = 1.0 / 24 - sum * u, sum = 1.0 / 6 - sum * u, sum = 0.5 - sum * u;
    real mean = u < 0.5 ? 1 - u * sum : (1 - e) * inverse;
    real once = span * mean, twice = span * (span * (u < 0.5 ? sum : (1 - mean) * inverse));
    return (struct integrals){once, twice, once - span * e, 2 * twice - span * once};
}

// The covariance of the integrals from 0 to a and to b of a Matern 1/2 process. The two ways are cut into a
// stretch that they share and stretches that meet end to end, so that no terms cancel.
INLINE struct term integrated_decay(real a, real b, double scale) {
    real near = fmin(fabs(a), fabs(b)), apart = fabs(a - b), far = fmax(fabs(a), fabs(b));
    real side = sign(a) * sign(b), shared = side > 0 ? (real)2 : (real)0;
    struct integrals p = integrate_decay(near, scale), q = integrate_decay(side > 0 ? apart : far, scale);
    return (struct term){
        shared * p.twice + side * p.once * q.once,
        sign(a) * integrate_decay(fabs(a), scale).once - sign(a - b) * integrate_decay(apart, scale).once,
        shared * p.twice_by_scale + side * (p.once_by_scale * q.once + p.once * q.once_by_scale), 0};
}

INLINE struct term term_of(int metric, real a, real b, double scale, double period) {
    if (metric == DOT) {
        real product = (a * scale) * (b * scale);
        return (struct term){product, b * scale * scale, -2 * product, 0};
    }
    if (metric == SQUARED_GAP)
        return squared_gap(a - b, scale);
    if (metric == ABSOLUTE_GAP)
        return (struct term){fabs(a - b) * scale, sign(a - b) * scale, -fabs(a - b) * scale, 0};
    if (metric == OVERLAP)
        return (struct term){sign(a) == sign(b) ? fmin(fabs(a), fabs(b)) : (real)0,
                             0.5 * (sign(a) - sign(a - b)), (real)0, 0};
    if (metric == INTEGRATED_DECAY)
        return integrated_decay(a, b, scale);
    real turns = (a - b) * (1 / period);
    struct phase half_way = phase_of(0.5 * (turns - rint(turns)));
    real sine = half_way.sine * scale, slope = 2 * M_PI * scale * sine * half_way.cosine;
    return (struct term){sine * sine, slope * (1 / period), -2 * (sine * sine), -slope * turns};
}

// Different levels are one unit apart; their indicators have a product only when they are the same.
INLINE struct term category_term(int metric, real a, real b, double scale) {
    double size = metric == ABSOLUTE_GAP ? fabs(scale) : scale * scale,
           power = metric == ABSOLUTE_GAP ? 1 : 2;
    real same = metric == DOT ? size : 0, different = metric == DOT ? 0 : size;
    real value = a == b ? same : different;
    return (struct term){value, (real)0, -power * value, 0};
}

struct leaf {
    int metric, flags, feature, features, slot, side;
    double variance, shape;
    __global const double *scales; // and after them the matrix, side x side
};

INLINE struct leaf leaf_of(PACKED, int leaves, int index, int metric) {
    ushort4 header = as_ushort4(packed[1 + index]);
    __global const double *slots = packed + 1 + leaves + header.z;
    return (struct leaf){metric % HAS_CATEGORIES,
                         metric,
                         header.x,
                         header.y,
                         header.z,
                         header.w,
                         slots[0],
                         slots[1],
                         slots + 2};
}

#define LANES_OF_REAL ((int)(sizeof(real) / sizeof(double)))

// A level past the matrix is correlated with itself alone.
INLINE real level_correlation(struct leaf leaf, real a, real b) {
    real value;
    for (int lane = 0; lane < LANES_OF_REAL; lane++) {
        double i = ((double *)&a)[lane], j = ((double *)&b)[lane];
        bool listed = i >= 0 && i < leaf.side && j >= 0 && j < leaf.side;
        ((double *)&value)[lane] = listed ? leaf.scales[1 + (int)i * leaf.side + (int)j] : i == j ? 1.0 : 0.0;
    }
    return value;
}

INLINE real gap_at(struct leaf leaf, pair_t pair, int f) {
    return first(pair, leaf.feature + f) - second(pair, leaf.feature + f);
}

// Of a rotated leaf, this is the term of an axis, and `by_first` is along that axis.
INLINE struct term term_at(struct leaf leaf, pair_t pair, int f) {
    if (leaf.metric == ROTATED_GAP) {
        real gap = 0;
        for (int j = 0; j < leaf.side; j++)
            gap += leaf.scales[leaf.side * (1 + f) + j] * gap_at(leaf, pair, j);
        return squared_gap(gap, leaf.scales[f]);
    }
    real a = first(pair, leaf.feature + f), b = second(pair, leaf.feature + f);
    if (leaf.metric == LEVEL_TABLE)
        return (struct term){level_correlation(leaf, a, b), (real)0, (real)0, 0};
    if ((leaf.flags & HAS_CATEGORIES) != 0 && leaf.scales[f] < 0)
        return category_term(leaf.metric, a, b, leaf.scales[f]);
    return term_of(leaf.metric, a, b, (leaf.flags & HAS_SCALES) != 0 ? leaf.scales[f] : 1, leaf.shape);
}

INLINE real sum_of_terms(struct leaf leaf, pair_t pair) {
    real s = 0;
    for (int f = 0; f < leaf.features; f++)
        s += term_at(leaf, pair, f).value;
    return s;
}

// The second point is mostly the same in every lane, so only one row of the matrix gains anything.
INLINE void emit_correlations(struct leaf leaf, pair_t pair, real slope, sink_t sink) {
    real a = first(pair, leaf.feature), b = second(pair, leaf.feature);
    for (int j = 0; j < leaf.side; j++) {
        bool met = false;
        for (int lane = 0; lane < LANES_OF_REAL; lane++)
            met |= ((double *)&b)[lane] == j;
        real in_row = b == (double)j ? slope : (real)0;
        for (int i = 0; met && i < leaf.side; i++)
            emit(sink, leaf.slot + 3 + j * leaf.side + i, a == (double)i ? in_row : (real)0);
    }
}

// Derivatives are by the logarithms of the variance, the shape and each feature's length scale, and by the
// elements of the matrix.
INLINE void emit_parameters(struct leaf leaf, struct profile profile, pair_t pair, real weight, bool shaped,
                            sink_t sink) {
    real slope = weight * leaf.variance * profile.slope, by_shape = weight * leaf.variance * profile.by_shape;
    emit(sink, leaf.slot, weight * leaf.variance * profile.value);
    for (int f = 0; (leaf.flags & HAS_SCALES) != 0 && f < leaf.features; f++) {
        struct term term = term_at(leaf, pair, f);
        emit(sink, leaf.slot + 2 + f, slope * term.by_scale);
        if (leaf.metric == SQUARED_SINE)
            by_shape += slope * term.by_shape;
        for (int j = 0; leaf.metric == ROTATED_GAP && j < leaf.side; j++)
            emit(sink, leaf.slot + 2 + leaf.side * (1 + f) + j,
                 slope * term.by_first * gap_at(leaf, pair, j));
    }
    if (leaf.metric == LEVEL_TABLE)
        emit_correlations(leaf, pair, slope, sink);
    if (shaped)
        emit(sink, leaf.slot + 1, by_shape);
}

INLINE void emit_features(struct leaf leaf, struct profile profile, pair_t pair, real weight, bool shaped,
                          sink_t sink) {
    real slope = weight * leaf.variance * profile.slope;
    for (int f = 0; f < leaf.features; f++) {
        real by_first = term_at(leaf, pair, f).by_first;
        if (leaf.metric != ROTATED_GAP)
            emit(sink, leaf.feature + f, slope * by_first);
        for (int j = 0; leaf.metric == ROTATED_GAP && j < leaf.side; j++)
            emit(sink, leaf.feature + j, slope * by_first * leaf.scales[leaf.side * (1 + f) + j]);
    }
}

// The generated source defines LEAF_COUNT; TREE, an expression in the leaves' values v0, v1, ...; and
// LEAVES(X), which lists X(index, f, metric, has a shape, dTREE/dv) for each leaf. Then it expands this.
#define EVALUATE(i, f, metric, shaped, others)                                                               \
    struct leaf leaf##i = leaf_of(packed, LEAF_COUNT, i, metric);                                            \
    struct profile profile##i = f(sum_of_terms(leaf##i, pair), leaf##i.shape);                               \
    real v##i = leaf##i.variance * profile##i.value;
#define BY_PARAMETERS(i, f, metric, shaped, others)                                                          \
    emit_parameters(leaf##i, profile##i, pair, (others) * (weight), shaped, sink);
#define BY_FEATURES(i, f, metric, shaped, others)                                                            \
    emit_features(leaf##i, profile##i, pair, (others) * (weight), shaped, sink);
#define COVARIANCE_FUNCTIONS                                                                                 \
    INLINE real covariance(PACKED, pair_t pair) {                                                            \
        LEAVES(EVALUATE);                                                                                    \
        return TREE;                                                                                         \
    }                                                                                                        \
    INLINE void covariance_by_parameters(PACKED, pair_t pair, real weight, sink_t sink) {                    \
        LEAVES(EVALUATE);                                                                                    \
        LEAVES(BY_PARAMETERS);                                                                               \
    }                                                                                                        \
    INLINE void covariance_by_features(PACKED, pair_t pair, real weight, sink_t sink) {                      \
        LEAVES(EVALUATE);                                                                                    \
        LEAVES(BY_FEATURES);                                                                                 \
    }

// A sum of like leaves is a loop instead, which is quicker to compile. Its source defines LEAF_COUNT, and
// LEAF(then) as one of the next two; then it expands SUM_FUNCTIONS.
#define LIKE_LEAF(then, f, metric, shaped)                                                                   \
    {                                                                                                        \
        EVALUATE(l, f, metric, shaped, 1);                                                                   \
        then(l, f, metric, shaped, 1);                                                                       \
    }
// The shape of a Matern leaf is its smoothness, or 0 for Manhattan distance.
#define ANY_MATERN_LEAF(then)                                                                                \
    if (leaf_of(packed, LEAF_COUNT, l, 0).shape == 0)                                                        \
        LIKE_LEAF(then, exponential_decay, ABSOLUTE_GAP + HAS_CATEGORIES + HAS_SCALES, 0)                    \
    else                                                                                                     \
        LIKE_LEAF(then, any_matern, SQUARED_GAP + HAS_CATEGORIES + HAS_SCALES, 0)
#define PACKED_LEAF_COUNT ((int)as_long(packed[0]))
#define EACH_LEAF(then)                                                                                      \
    _Pragma("unroll 1") for (int l = 0; l < LEAF_COUNT; l++) {                                               \
        LEAF(then)                                                                                           \
    }
#define ADD_VALUE(i, f, metric, shaped, others) sum += v##i;
#define SUM_FUNCTIONS                                                                                        \
    INLINE real covariance(PACKED, pair_t pair) {                                                            \
        real sum = 0;                                                                                        \
        EACH_LEAF(ADD_VALUE);                                                                                \
        return sum;                                                                                          \
    }                                                                                                        \
    INLINE void covariance_by_parameters(PACKED, pair_t pair, real weight, sink_t sink) {                    \
        EACH_LEAF(BY_PARAMETERS);                                                                            \
    }                                                                                                        \
    INLINE void covariance_by_features(PACKED, pair_t pair, real weight, sink_t sink) {                      \
        EACH_LEAF(BY_FEATURES);                                                                              \
    }
