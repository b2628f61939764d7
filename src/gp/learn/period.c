/* Each residual is shared between the two nearest nodes of a fine grid, so that one FFT gives the periodogram
 * of uneven times. The FFT is written here because those that the distributions have are under the GPL. */
#include "gp/learn/period.h"

#include "base/sort.h"
#include "base/util.h"
#include "gp/kernel/kernel.h"

#include <math.h>
#include <stdlib.h>

enum {
    OVERSAMPLING = 4,     /* frequencies to a cycle across the span */
    NODES_IN_A_CYCLE = 4, /* of the shortest period */
    MOST_CYCLES = 1 << 17,
    LEAST_BAND = 16 * OVERSAMPLING, /* frequencies that share a background */
    BAND_SAMPLE = 255,
    LEAST_ROWS = 6,
};

struct spectrum {
    double start, span;
    size_t size, highest; /* of the FFT, and the last frequency in use */
    double *real, *imaginary;
    double *power, *strength; /* in the same memory, afterwards */
};

/* The gap that a tenth of those between distinct times are within; negative when memory is out. */
static double short_gap(const struct gp_series *series) {
    double *times = new_doubles(series->n);
    if (!times)
        return -1;
    bool sorted = true;
    for (size_t i = 0; i < series->n; i++) {
        times[i] = series->t[i * series->t_stride];
        sorted &= i == 0 || times[i - 1] <= times[i];
    }
    if (!sorted)
        sort_doubles(times, series->n);
    size_t gaps = 0;
    for (size_t i = 0; i + 1 < series->n; i++) {
        if (times[i + 1] > times[i])
            times[gaps++] = times[i + 1] - times[i];
    }
    sort_doubles(times, gaps);
    double gap = times[gaps / 10];
    free(times);
    return gap;
}

/* Grids the residuals from a straight line, and returns the sum of their squares. */
static double grid_residuals(const struct gp_series *series, const struct spectrum *spectrum) {
    double n = (double)series->n, mean_t = 0, mean_y = 0, spread = 0, product = 0, squares = 0;
    for (size_t i = 0; i < series->n; i++) {
        mean_t += (series->t[i * series->t_stride] - spectrum->start) / spectrum->span / n;
        mean_y += (series->y[i * series->y_stride] - series->y[0]) / n;
    }
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < series->n; i++) {
            double t = (series->t[i * series->t_stride] - spectrum->start) / spectrum->span;
            double y = series->y[i * series->y_stride] - series->y[0] - mean_y;
            if (pass == 0) {
                spread += (t - mean_t) * (t - mean_t);
                product += (t - mean_t) * y;
                continue;
            }
            double residual = y - product / spread * (t - mean_t),
                   place = t * (double)spectrum->size / OVERSAMPLING;
            size_t node = (size_t)place;
            spectrum->real[node] += residual * (1 - (place - (double)node));
            spectrum->real[node + 1] += residual * (place - (double)node);
            squares += residual * residual;
        }
    }
    return squares;
}

/* Radix 2, in place, of real values. */
static void fourier_transform(double *real, double *imaginary, size_t size) {
    for (size_t i = 1, j = 0; i < size; i++) {
        size_t bit = size / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j ^= bit;
        double kept = real[i];
        real[i] = i < j ? real[j] : kept;
        real[j] = i < j ? kept : real[j];
    }
    for (size_t half = 1; half < size; half *= 2) {
        double turn_c = cos(M_PI / (double)half), turn_s = -sin(M_PI / (double)half);
        for (size_t first = 0; first < size; first += 2 * half) {
            double c = 1, s = 0;
            for (size_t a = first, b = first + half; a < first + half; a++, b++) {
                double x = c * real[b] - s * imaginary[b], y = c * imaginary[b] + s * real[b],
                       next = c * turn_c - s * turn_s;
                real[b] = real[a] - x;
                imaginary[b] = imaginary[a] - y;
                real[a] += x;
                imaginary[a] += y;
                s = c * turn_s + s * turn_c;
                c = next;
            }
        }
    }
}

/* Power over the background of its band. The power of noise is exponential, with a median of log 2 of its
 * mean. */
static void measure_strength(const struct spectrum *spectrum) {
    for (size_t first = 1, end; first <= spectrum->highest; first = end) {
        end = first + max_size(first / 2, LEAST_BAND);
        end = end + LEAST_BAND / 2 > spectrum->highest ? spectrum->highest + 1 : end;
        double sample[BAND_SAMPLE];
        size_t count = min_size(end - first, BAND_SAMPLE);
        for (size_t i = 0; i < count; i++)
            sample[i] = spectrum->power[first + i * (end - first) / count];
        sort_doubles(sample, count);
        for (size_t k = first; k < end; k++)
            spectrum->strength[k] = spectrum->power[k] * M_LN2 / fmax(sample[count / 2], 1e-30);
    }
}

/* Whether a peak is more than the side lobe of one that has been taken. */
static bool is_new(const struct spectrum *spectrum, size_t k, const struct gp_period *taken, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double apart = fabs(spectrum->span / taken[i].period - (double)k / OVERSAMPLING);
        if (apart < 0.75 || spectrum->power[k] * pow(M_PI * apart, 2) < 2 * taken[i].share)
            return false;
    }
    return true;
}

/* The new peak with the highest score, placed by a parabola through its neighbours. */
static bool take_peak(const struct spectrum *spectrum, const double *scores, struct gp_period *periods,
                      size_t count) {
    const double *power = spectrum->power;
    size_t best = 0;
    for (size_t k = 3 * OVERSAMPLING / 2; k <= spectrum->highest; k++) {
        if (power[k] > power[k - 1] && power[k] >= power[k + 1] && (best == 0 || scores[k] > scores[best]) &&
            is_new(spectrum, k, periods, count))
            best = k;
    }
    if (best == 0)
        return false;
    double left = sqrt(power[best - 1]), right = sqrt(power[best + 1]),
           bend = 2 * sqrt(power[best]) - left - right;
    double frequency = (double)best + (bend > 0 ? (right - left) / (2 * bend) : 0);
    periods[count] = (struct gp_period){.period = spectrum->span * OVERSAMPLING / frequency,
                                        .share = power[best],
                                        .strength = spectrum->strength[best]};
    return true;
}

bool gp_find_periods(const struct gp_series *series, struct gp_period *periods, size_t most, size_t *count,
                     struct error *err) {
    double range[2];
    *count = 0;
    gp_column_range(series->t, series->n, series->t_stride, range);
    struct spectrum spectrum = {.start = range[0], .span = range[1] - range[0], .size = 64};
    if (series->n < LEAST_ROWS || !(spectrum.span > 0))
        return true;
    double gap = short_gap(series);
    double cycles = fmin(spectrum.span / (2 * gap), fmin(MOST_CYCLES, 64 * (double)series->n));
    while ((double)spectrum.size < cycles * OVERSAMPLING * NODES_IN_A_CYCLE)
        spectrum.size *= 2;
    if (gap < 0 || !(spectrum.power = spectrum.real = new_doubles(2 * spectrum.size)))
        return fail_memory(err);
    spectrum.highest = (size_t)(cycles * OVERSAMPLING + 0.5);
    spectrum.strength = spectrum.imaginary = spectrum.real + spectrum.size;
    double squares = grid_residuals(series, &spectrum);
    if (squares > 0) {
        fourier_transform(spectrum.real, spectrum.imaginary, spectrum.size);
        for (size_t k = 0; k <= spectrum.highest + 1; k++)
            spectrum.power[k] =
                2 * (pow(spectrum.real[k], 2) + pow(spectrum.imaginary[k], 2)) / squares / (double)series->n;
        measure_strength(&spectrum);
        while (*count < most &&
               take_peak(&spectrum, *count % 2 ? spectrum.power : spectrum.strength, periods, *count))
            ++*count;
    }
    free(spectrum.real);
    return true;
}
