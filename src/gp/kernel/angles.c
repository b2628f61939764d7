#include "gp/kernel/angles.h"

#include "gp/kernel/kernel.h"
#include "gp/small.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { MOST = GP_MAX_CORRELATED_LEVELS };

size_t gp_angle_side(size_t count) {
    size_t side = 1;
    while (gp_angle_count(side) < count)
        side++;
    return side;
}

/* A product of Givens rotations; or its derivative by the angle numbered `varied`, if there is one. */
static void rotate(const double *angles, size_t side, size_t varied, double *matrix) {
    memset(matrix, 0, side * side * sizeof *matrix);
    for (size_t i = 0; i < side; i++)
        matrix[i * side + i] = 1;
    for (size_t j = 1, at = 0; j < side; j++) {
        for (size_t i = 0; i < j; i++, at++) {
            double angle = log(angles[at]) + (at == varied ? M_PI_2 : 0), c = cos(angle), s = sin(angle);
            for (size_t column = 0; column < side; column++) {
                double a = matrix[i * side + column], b = matrix[j * side + column];
                for (size_t row = 0; at == varied && row < side; row++)
                    matrix[row * side + column] = 0;
                matrix[i * side + column] = c * a + s * b;
                matrix[j * side + column] = c * b - s * a;
            }
        }
    }
}

void gp_rotation(const double *angles, size_t side, double *matrix) {
    rotate(angles, side, SIZE_MAX, matrix);
}

void gp_rotation_fold(const double *angles, size_t side, const double *by_element, double *by_angle) {
    double slope[GP_MAX_ROTATED_INPUTS * GP_MAX_ROTATED_INPUTS];
    for (size_t at = 0; at < gp_angle_count(side); at++) {
        rotate(angles, side, at, slope);
        by_angle[at] = small_dot(slope, by_element, side * side);
    }
}

static void correlation_factor(const double *angles, size_t side, double lower[MOST][MOST]) {
    for (size_t i = 0; i < side; i++) {
        double left = 1;
        memset(lower[i], 0, side * sizeof(double));
        for (size_t j = 0; j < i; j++, angles++) {
            lower[i][j] = left * sin(log(*angles));
            left *= cos(log(*angles));
        }
        lower[i][i] = left;
    }
}

void gp_correlation(const double *angles, size_t side, double *matrix) {
    double lower[MOST][MOST];
    correlation_factor(angles, side, lower);
    for (size_t i = 0; i < side; i++) {
        for (size_t j = 0; j < i; j++)
            matrix[i * side + j] = matrix[j * side + i] = small_dot(lower[i], lower[j], j + 1);
        matrix[i * side + i] = 1;
    }
}

bool gp_correlation_angles(const double *matrix, size_t side, double *angles) {
    const double rounding = 1e-7;
    double lower[MOST][MOST];
    for (size_t i = 0; i < side; i++) {
        double left = 1;
        for (size_t j = 0; j < i; j++) {
            double rest = matrix[i * side + j] - small_dot(lower[i], lower[j], j), most = left * lower[j][j];
            if (!(fabs(rest) <= most + rounding))
                return false;
            double angle = most > 0 ? asin(fmin(fmax(rest / most, -1), 1)) : 0;
            lower[i][j] = left * sin(angle);
            left *= cos(angle);
            *angles++ = exp(angle);
        }
        lower[i][i] = left;
    }
    return true;
}

void gp_correlation_fold(const double *angles, size_t side, const double *by_element, double *by_angle) {
    double lower[MOST][MOST];
    correlation_factor(angles, side, lower);
    for (size_t i = 1; i < side; i++) {
        double by_row[MOST] = {0}, lefts[MOST] = {1};
        const double *own = angles + gp_angle_count(i);
        for (size_t other = 0; other < side; other++) {
            for (size_t j = 0; other != i && j <= i; j++)
                by_row[j] += (by_element[i * side + other] + by_element[other * side + i]) * lower[other][j];
        }
        for (size_t j = 0; j < i; j++)
            lefts[j + 1] = lefts[j] * cos(log(own[j]));
        double by_left = by_row[i];
        for (size_t j = i; j-- > 0;) {
            double c = cos(log(own[j])), s = sin(log(own[j]));
            by_angle[gp_angle_count(i) + j] = lefts[j] * (by_row[j] * c - by_left * s);
            by_left = by_row[j] * s + by_left * c;
        }
    }
}
