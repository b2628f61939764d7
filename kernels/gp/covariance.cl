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
// where `packed` is the `__global const double *` that gp_covariance_pack() filled.
