#include "table/text/number.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 wide;

enum { MAX_POWER = 324, LIMBS = 20 };

/* The leading 128 bits of 10^k, rounded down, at [MAX_POWER + k]. */
static wide powers[2 * MAX_POWER + 1];

static int floor_log2_of_power(int k) {
    return (k * 1741647) >> 19;
}

static wide leading_bits(const uint64_t limbs[LIMBS]) {
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    return ((wide)limbs[top] << 64 | limbs[top - 1]) << shift | (wide)limbs[top - 2] << shift >> 64;
}

void number_init(void) {
    uint64_t up[LIMBS] = {[2] = 1}, down[LIMBS] = {[LIMBS - 1] = UINT64_C(1) << 63};
    for (int k = 0; k <= MAX_POWER; k++) {
        powers[MAX_POWER + k] = leading_bits(up);
        powers[MAX_POWER - k] = leading_bits(down);
        wide carry = 0, rest = 0;
        for (int low = 0, high = LIMBS - 1; low < LIMBS; low++, high--) {
            carry = (wide)up[low] * 10 + (carry >> 64);
            up[low] = (uint64_t)carry;
            rest = rest % 10 << 64 | down[high];
            down[high] = (uint64_t)(rest / 10);
        }
    }
}

/* digits x 10^exponent, after Eisel and Lemire. The exact product lies in [top, top + 2); when both ends
 * round to one double, as all but a few in a thousand do, that is the answer. */
static bool scale_quickly(uint64_t digits, long exponent, double *value) {
    if (digits == 0) {
        *value = 0;
        return true;
    }
    if (labs(exponent) > 280)
        return false;
    int shift = __builtin_clzll(digits);
    int64_t top = (int64_t)((wide)(digits << shift) * (uint64_t)(powers[MAX_POWER + exponent] >> 64) >> 66);
    uint64_t bits = (uint64_t)(1023 + floor_log2_of_power((int)exponent) + 3 - shift) << 52;
    double unit;
    memcpy(&unit, &bits, sizeof unit);
    *value = (double)top * unit;
    return (double)top == (double)(top + 2);
}

/* Past 768 digits, only whether any is nonzero can change the rounding. */
static double scale_exactly(const char *from, const char *to, long exponent) {
    char text[832];
    size_t length = 0;
    for (; from < to; from++) {
        if (*from < '0' || (*from == '0' && length == 0))
            continue;
        if (length < 800) {
            text[length++] = *from;
            continue;
        }
        exponent++;
        if (*from != '0')
            text[length - 1] = '1';
    }
    snprintf(text + length, sizeof text - length, "0e%ld", exponent - 1);
    return strtod(text, NULL);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *read_digits(const char *at, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; is_digit(*at); at++)
        sum = 10 * sum + (uint64_t)(*at - '0');
    *digits = sum;
    return at;
}

static const char *add_exponent(const char *at, long *exponent) {
    if ((*at | 0x20) != 'e')
        return at;
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!is_digit(*digit))
        return at;
    long size = 0;
    for (; is_digit(*digit); digit++)
        size = size < 1000000000000 ? 10 * size + (*digit - '0') : size;
    *exponent += at[1] == '-' ? -size : size;
    return digit;
}

const char *number_read(const char *text, char point, double *value) {
    const char *start = text + (*text == '-' || *text == '+');
    uint64_t digits = 0;
    const char *stop = read_digits(start, &digits);
    long count = stop - start, exponent = 0;
    if (*stop == point) {
        const char *fraction = stop + 1;
        stop = read_digits(fraction, &digits);
        exponent = fraction - stop;
        count -= exponent;
    }
    if (count == 0)
        return NULL;
    for (const char *at = start; count > 19 && (*at == '0' || *at == point); at++)
        count -= *at == '0';
    const char *end = add_exponent(stop, &exponent);
    if (count > 19 || !scale_quickly(digits, exponent, value))
        *value = scale_exactly(start, stop, exponent);
    *value = *text == '-' ? -*value : *value;
    return end;
}

/* The top 64 bits of the product, made odd when any fraction is dropped. */
static uint64_t times_power(wide power, uint64_t factor) {
    wide product = (power >> 64) * factor + ((wide)(uint64_t)power * factor >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* Giulietti's Schubfach method. Scaled by the right power of ten, the interval that rounds to a double holds
 * at least one whole number and at most one multiple of ten. Everything is counted in quarters. */
static uint64_t shortest_digits(double positive, int *exponent) {
    uint64_t bits;
    memcpy(&bits, &positive, sizeof bits);
    int biased = (int)(bits >> 52), twos = (biased ? biased : 1) - 1075;
    uint64_t fraction = bits << 12 >> 12, quarters = 4 * (fraction | (uint64_t)(biased > 0) << 52);
    bool lopsided = fraction == 0 && biased > 1, odd = fraction & 1;
    *exponent = (twos * 1262611 - (lopsided ? 524031 : 0)) >> 22;

    wide power = powers[MAX_POWER - *exponent] + 1;
    int shift = twos + floor_log2_of_power(-*exponent) + 1;
    uint64_t low = times_power(power, (quarters - 2 + lopsided) << shift) + odd;
    uint64_t high = times_power(power, (quarters + 2) << shift) - odd;
    uint64_t middle = times_power(power, quarters << shift), below = middle / 4, tens = below / 10 * 10;
    if (tens && (low <= 4 * tens) != (4 * (tens + 10) <= high))
        return low <= 4 * tens ? tens : tens + 10;
    if ((low <= 4 * below) != (4 * (below + 1) <= high))
        return low <= 4 * below ? below : below + 1;
    return below + (middle % 4 == 3 || (middle % 4 == 2 && below % 2));
}

static char *put(char *at, const char *from, int count) {
    return mempcpy(at, from, (size_t)count);
}

static char *put_exponent(char *at, int exponent) {
    at = put(at, exponent < 0 ? "e-" : "e+", 2);
    exponent = abs(exponent);
    if (exponent >= 100)
        *at++ = (char)('0' + exponent / 100);
    *at++ = (char)('0' + exponent / 10 % 10);
    *at++ = (char)('0' + exponent % 10);
    return at;
}

size_t number_write(double value, char text[NUMBER_TEXT_SIZE]) {
    static const char zeros[] = "0000000000000000";
    char *at = signbit(value) ? put(text, "-", 1) : text;
    if (value == 0)
        return (size_t)(put(at, "0.0", 3) - text);

    int exponent, count = 0;
    char room[20], *digits = room + sizeof room;
    uint64_t rest = shortest_digits(fabs(value), &exponent);
    for (; rest % 10 == 0; rest /= 10)
        exponent++;
    for (; rest; rest /= 10, count++)
        *--digits = (char)('0' + rest % 10);

    int whole = count + exponent; /* digits before the point */
    if (whole > 16 || whole < -3)
        at = put_exponent(put(put(put(at, digits, 1), ".", count > 1), digits + 1, count - 1), whole - 1);
    else if (whole <= 0)
        at = put(put(put(at, "0.", 2), zeros, -whole), digits, count);
    else if (whole < count)
        at = put(put(put(at, digits, whole), ".", 1), digits + whole, count - whole);
    else
        at = put(put(put(at, digits, count), zeros, exponent), ".0", 2);
    return (size_t)(at - text);
}
