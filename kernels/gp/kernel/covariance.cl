// The covariance functions, for `real`: a double or a vector of them, one pair of points in each lane.
//
// Source that comes before this defines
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
// and a row of gp_kernel_kinds. `packed` starts with a header word for each leaf; after those, each leaf has
// a slot for its variance, one for its shape, and one for each feature, which holds 1 / length scale.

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

// enum gp_metric has the same values.
enum { SQUARED_GAP, SQUARED_SINE, DOT };

// One feature's term of s, and its derivatives by the first point and by log(period).
struct term {
    real value, by_first, by_shape;
};

INLINE struct term term_of(int metric, real a, real b, double scale, double period) {
    if (metric == DOT)
        return (struct term){a * b, b, 0};
    if (metric == SQUARED_GAP) {
        real gap = (a - b) * scale;
        return (struct term){gap * gap, 2 * scale * gap, 0};
    }
    real turns = (a - b) * (1 / period), sine = sinpi(turns) * scale,
         slope = M_PI * scale * scale * sinpi(2 * turns);
    return (struct term){sine * sine, slope * (1 / period), -slope * turns};
}

struct leaf {
    int metric, feature, features, slot;
    double variance, shape;
    __global const double *scales;
};

INLINE struct leaf leaf_of(PACKED, int leaves, int index, int metric) {
    ushort4 header = as_ushort4(packed[index]);
    __global const double *slots = packed + leaves + header.z;
    return (struct leaf){metric, header.x, header.y, header.z, slots[0], slots[1], slots + 2};
}

INLINE struct term term_at(struct leaf leaf, pair_t pair, int f) {
    return term_of(leaf.metric, first(pair, leaf.feature + f), second(pair, leaf.feature + f), leaf.scales[f],
                   leaf.shape);
}

INLINE real sum_of_terms(struct leaf leaf, pair_t pair) {
    real s = 0;
    for (int f = 0; f < leaf.features; f++)
        s += term_at(leaf, pair, f).value;
    return s;
}

// Derivatives are by the logarithms of the variance, the shape and each feature's length scale.
INLINE void emit_parameters(struct leaf leaf, struct profile profile, pair_t pair, real weight, bool shaped,
                            sink_t sink) {
    real slope = weight * leaf.variance * profile.slope, by_shape = weight * leaf.variance * profile.by_shape;
    emit(sink, leaf.slot, weight * leaf.variance * profile.value);
    for (int f = 0; leaf.metric != DOT && f < leaf.features; f++) {
        struct term term = term_at(leaf, pair, f);
        emit(sink, leaf.slot + 2 + f, -2 * slope * term.value);
        if (leaf.metric == SQUARED_SINE)
            by_shape += slope * term.by_shape;
    }
    if (shaped)
        emit(sink, leaf.slot + 1, by_shape);
}

INLINE void emit_features(struct leaf leaf, struct profile profile, pair_t pair, real weight, bool shaped,
                          sink_t sink) {
    real slope = weight * leaf.variance * profile.slope;
    for (int f = 0; f < leaf.features; f++)
        emit(sink, leaf.feature + f, slope * term_at(leaf, pair, f).by_first);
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
