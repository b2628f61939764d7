#include "base/halton.h"

#include "base/random.h"

#include <stdbool.h>

/* Enough digits to tell this many points apart. */
static const double RESOLUTION = 0x1p32;
enum { MAX_DIGITS = 32 };

static size_t prime(size_t index) {
    size_t candidate = 1;
    for (size_t found = 0; found <= index;) {
        bool is_prime = true;
        candidate++;
        for (size_t factor = 2; is_prime && factor * factor <= candidate; factor++)
            is_prime = candidate % factor != 0;
        found += is_prime;
    }
    return candidate;
}

void halton_coordinate(size_t coordinate, uint64_t seed, size_t first, size_t count, double *out,
                       size_t stride) {
    size_t base = prime(coordinate), digits = 0, scales[MAX_DIGITS], shifts[MAX_DIGITS];
    struct random random = {random_bits(&(struct random){seed}) ^ coordinate};
    double cells = 1;
    for (; cells < RESOLUTION; digits++) {
        scales[digits] = 1 + random_below(&random, base - 1);
        shifts[digits] = random_below(&random, base);
        cells *= (double)base;
    }
    for (size_t i = 0; i < count; i++) {
        double cell = 0;
        for (size_t k = 0, rest = first + i; k < digits; k++, rest /= base)
            cell = cell * (double)base + (double)((scales[k] * (rest % base) + shifts[k]) % base);
        out[i * stride] = (cell + 0.5) / cells;
    }
}
