// What the host hands to the filter. This is both C and OpenCL C, and is laid out alike in the two.
//
// A kernel is a sum of terms. Each term is sum_j h_j(x) g_j(t): known features h_j, times independent copies
// g_j of one Markov process in time, its envelope. The features hold every variance, the harmonics of a
// periodic factor and the input of a linear one, so a transition depends on the envelope alone.

enum { SS_MAX_TERMS = 40, SS_MAX_ORDER = 3, SS_FACTORS = 3, SS_NONE = -1 };

enum ss_envelope { SS_CONSTANT, SS_MATERN, SS_RANDOM_WALK, SS_TREND };

// Parameters are named by their place among the flat values, or SS_NONE.
struct ss_term {
    int envelope, order; // each copy has `order` states, of which the first is observed
    int first, copies;   // the term's states start at `first`
    int variances[SS_FACTORS];
    int length_scale;
    // A periodic factor has a copy for each of 1, cos a, sin a, cos 2a, ...
    int cycle_input, cycle_scale, period;
    // A linear factor; on a category it has a copy for each level.
    int line_input, line_scale, levels;
};

struct ss_shape {
    int terms, states;
    int values;  // of the kernel; the noise follows them
    int d, time; // the inputs, and the one that is time
    struct ss_term term[SS_MAX_TERMS];
};

// One run of the filter over consecutive rows, in order of time. A row with infinite noise is a point to
// predict. Members that are not counts are offsets into the launch's `numbers`.
struct ss_job {
    double time;   // of the state that it starts from
    double slack;  // gaps that differ by no more than this share a transition
    double growth; // under SS_WEIGHTED, of each row's weight over that of the row before
    unsigned int first, count;
    unsigned int shape;   // an index; the jobs of a work-group have the same
    unsigned int values;  // the flat parameters, then the noise
    unsigned int origins; // for each term, that of its periodic input and that of its linear one
    unsigned int mix;     // width x rank
    unsigned int results; // the first of its records in `by_row`
    unsigned int skip;    // how many leading rows have no such record
};

// What all the jobs of a launch do.
enum ss_option {
    SS_FROM_PRIOR = 1, // start from the prior, and not from `starts`
    SS_TRANSFER = 2,   // a column more for each state, which starts as that unit vector and has data of 0
    SS_KEEP_STATE = 4, // results end with the last state
    SS_GRADIENT = 8,   // the columns are mixed, and derivatives are summed
    SS_WEIGHTED = 16,  // the log determinant and the Gram matrix are weighted sums over the rows
};

// A symmetric matrix is its lower triangle, row after row.
#define SS_TRIANGLE(n) ((n) * ((n) + 1) / 2)
// A Gaussian state or its adjoint: the covariance, then the mean of each column.
#define SS_STATE_SIZE(states, width) (SS_TRIANGLE(states) + (states) * (width))

// Cells of workspace, in the order in which ss_filter_open() and ss_smoother_open() hand them out.
enum { SS_TERM_CELLS = 14, SS_FILTER_VECTORS = 5, SS_SMOOTHER_VECTORS = 4 };
#define SS_FILTER_CELLS(terms, states, width)                                                                \
    (SS_STATE_SIZE(states, width) + SS_FILTER_VECTORS * (states) + SS_TERM_CELLS * (terms) + (width) +       \
     SS_TRIANGLE(width))
#define SS_SMOOTHER_CELLS(values, states, width)                                                             \
    (SS_STATE_SIZE(states, width) + SS_SMOOTHER_VECTORS * (states) + (width) + (values) + 1)
// What the backward pass keeps of each row.
#define SS_HISTORY_CELLS(states, width, gradient)                                                            \
    ((states) + (width) + 2 + ((gradient) ? SS_STATE_SIZE(states, width) : 0))
