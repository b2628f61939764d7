// Cosines and sines, for `real`: a double or a vector of them. Both C and OpenCL C.

struct phase {
    real cosine, sine;
};

INLINE struct phase add_phases(struct phase a, struct phase b) {
    struct phase sum = {a.cosine * b.cosine - a.sine * b.sine, a.sine * b.cosine + a.cosine * b.sine};
    return sum;
}

// Taylor's series at a quarter of the angle, doubled twice. It has no branches, unlike sincos().
INLINE struct phase phase_of(real turns) {
    real x = (turns - rint(turns)) * (M_PI / 2), z = -x * x;
    double factorial = 20922789888000; // of k
    real cosine = 1 / factorial, sine = 1 / (17 * factorial);
    UNROLL
    for (int k = 14; k >= 0; k -= 2) {
        factorial /= (k + 1) * (k + 2);
        cosine = 1 / factorial + cosine * z;
        sine = 1 / ((k + 1) * factorial) + sine * z;
    }
    struct phase phase = {cosine, sine * x};
    phase = add_phases(phase, phase);
    return add_phases(phase, phase);
}
