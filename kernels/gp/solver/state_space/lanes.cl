// The device's side of the names that the shared sources use; src/gp/solver/state_space/host.h is the host's.
// On a CPU a work-item has a job in each vector lane. Elsewhere it has one job, and the workspaces of a
// work-group are interleaved. The build defines LANES and GROUP.

#define GLOBAL __global

#if LANES == 1
typedef double real;
typedef long whole;
#define EACH_LANE(type, of) ((type)(of(0)))
#define ANY(mask) (mask)
#define LANE(vector, lane) (vector)
#define REAL_BITS as_long
#define BITS_REAL as_double
#define WHOLE_REAL convert_double
#else
typedef double8 real;
typedef long8 whole;
#define EACH_LANE(type, of) ((type)(of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)))
#define ANY(mask) any(mask)
#define LANE(vector, lane) (vector)[lane]
#define REAL_BITS as_long8
#define BITS_REAL as_double8
#define WHOLE_REAL convert_double8
#endif

// A build for one small shape keeps its workspace in registers, and unrolls the loops over it.
#ifdef FIXED_SHAPE
#define WORK __private
#define SHAPE __constant
#define SMALL_LOOP UNROLL
#elif defined MOST_STATES // see together.cl
#define WORK __local
#define SHAPE __global
#define SMALL_LOOP ROLLED
#else
#define WORK __global
#define SHAPE __global
#define SMALL_LOOP ROLLED
#endif

// A small loop whose arrays do not overlap.
#define DISJOINT_LOOP SMALL_LOOP

typedef struct {
    real v;
#if GROUP > 1
    real others[GROUP - 1];
#endif
} kept_cell;

#if defined FIXED_SHAPE || defined MOST_STATES
typedef struct {
    real v;
} cell;
#else
typedef kept_cell cell;
#endif

// On a CPU, `volatile` keeps the loads apart: the instruction that gathers is slower than they are.
INLINE real gather(GLOBAL const double *from, whole at) {
#if LANES == 1
    return from[at];
#else
#define ELEMENT(lane) ((GLOBAL const volatile double *)from)[LANE(at, lane)]
    return EACH_LANE(real, ELEMENT);
#undef ELEMENT
#endif
}

// Lanes whose place is negative write nothing.
INLINE void scatter(GLOBAL double *to, whole at, real value) {
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        if (LANE(at, lane) >= 0)
            to[LANE(at, lane)] = LANE(value, lane);
    }
}
