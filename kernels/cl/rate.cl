// Nothing but arithmetic, to measure its rate: in each round a work-item adds a product to each of CHAINS
// independent sums. It uses plain multiply-adds unless MMA_M8N8K4 or MMA_M16N8K4 is 1.

#if PATH_CPU
typedef double8 sum_t;
#elif MMA_M16N8K4
typedef double4 sum_t;
#elif MMA_M8N8K4
typedef double2 sum_t;
#else
typedef double sum_t;
#endif

#if PATH_CPU || MMA_M8N8K4 || MMA_M16N8K4
#define IS_NEGATIVE(sum) any((sum) < 0)
#else
#define IS_NEGATIVE(sum) ((sum) < 0)
#endif

// Without AVX-512 a CPU's registers hold only half of the sums at a time.
#if PATH_CPU && !defined(__AVX512F__)
#define AT_ONCE (CHAINS / 2)
#else
#define AT_ONCE CHAINS
#endif

INLINE sum_t advance(sum_t sum, double factor) {
#if MMA_M16N8K4
    double c0 = sum.x, c1 = sum.y, c2 = sum.z, c3 = sum.w;
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
        : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
        : "d"(factor));
    return (sum_t)(c0, c1, c2, c3);
#elif MMA_M8N8K4
    double c0 = sum.x, c1 = sum.y;
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%2}, {%0,%1};"
        : "+d"(c0), "+d"(c1)
        : "d"(factor));
    return (sum_t)(c0, c1);
#else
    return sum * factor + factor;
#endif
}

// Different values in different lanes, so that the compiler cannot work on one and copy it.
INLINE sum_t start(int chain) {
#if PATH_CPU
    return (double8)(0, 1, 2, 3, 4, 5, 6, 7) + 8.0 * chain;
#else
    return (sum_t)(ITEM + chain);
#endif
}

// Nothing is stored, since no sum is negative, but the compiler cannot know that.
KERNEL(GROUP) multiply_add(int rounds, double factor, __global sum_t *result) {
    sum_t sums[AT_ONCE], total = 0;
    UNROLL
    for (int i = 0; i < AT_ONCE; i++)
        sums[i] = start(i);
    for (int round = 0; round < rounds * (CHAINS / AT_ONCE); round++) {
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            sums[i] = advance(sums[i], factor);
    }
    UNROLL
    for (int i = 0; i < AT_ONCE; i++)
        total += sums[i];
    if (IS_NEGATIVE(total))
        *result = total;
}
