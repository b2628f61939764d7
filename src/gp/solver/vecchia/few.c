/* A few points on a GPU. There one work-group takes milliseconds over a set, which the dense solver factors
 * with the whole device in a tenth of the time. */
#include "gp/solver/dense/dense.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 10 };

/* The dense solver takes inputs, so they must be the sites' features. */
static bool suits_dense(const struct dev_device *device, const struct gp_covariance *covariance,
                        size_t rank) {
    return dev_describe(device)->path != DEV_PATH_CPU && rank == 0 && covariance->shared == covariance->d &&
           covariance->features == covariance->d;
}

/* A site's features, noise and Y, and in `nugget` what its noise lacks. */
static const double *site_row(const struct vecchia *vecchia, size_t site, double *nugget) {
    const struct vecchia_sites *sites = vecchia->sites;
    bool averaged = sites->bins && site < sites->tree.count;
    *nugget = averaged ? 0 : vecchia->rows.nugget;
    return averaged ? sites->bins + site * vecchia->stride
                    : vecchia->table + (vecchia->tree.count + site - sites->tree.count) * vecchia->stride;
}

static struct gp_kriging one_point(const struct gp_kriging *all, size_t point, size_t d, size_t width) {
    return (struct gp_kriging){
        .m = 1,
        .x = all->x + point * d,
        .weighted = all->weighted + point * width,
        .variance = all->variance ? all->variance + point : NULL,
        .weighted_gradient = all->weighted_gradient ? all->weighted_gradient + point * d * width : NULL,
        .variance_gradient = all->variance_gradient ? all->variance_gradient + point * d : NULL};
}

static bool krige_cell(const struct vecchia *vecchia, struct dev_run *run, const struct gp_kriging *kriging,
                       const struct vecchia_cells *cells, size_t cell) {
    const int32_t *set = cells->sets + cell * (VECCHIA_SET_HEAD + cells->size);
    size_t n = (size_t)set[VECCHIA_SET_ROWS], d = vecchia->system->data->d, width = vecchia->system->width;
    double *x = dev_host_room(run, n * (d + 1 + width) + width * width);
    if (!x)
        return false;
    double *noise = x + n * d, *columns = noise + n;
    for (size_t i = 0; i < n; i++) {
        const double *row = site_row(vecchia, (size_t)set[VECCHIA_SET_HEAD + i], &noise[i]);
        memcpy(x + i * d, row, d * sizeof *x);
        noise[i] += row[d];
        memcpy(columns + i * width, row + d + 1, width * sizeof *columns);
    }
    struct gp_system system = {.data = &(struct gp_data){.n = n, .d = d, .x = x},
                               .covariance = vecchia->system->covariance,
                               .noise = noise,
                               .width = width,
                               .columns = columns};
    struct gp_factored factored = {.gram = columns + n * width};
    struct gp_solver *dense = gp_dense_solver.open(run, &system);
    bool ok = dense &&
              dense->kind->factor(dense, run, &(struct gp_factoring){.values = vecchia->values}, &factored) &&
              factored.definite;
    for (size_t i = cells->starts[cell]; ok && i < cells->starts[cell + 1]; i++) {
        struct gp_kriging point = one_point(kriging, (uint32_t)cells->points[i], d, width);
        ok = dense->kind->krige(dense, run, &point);
    }
    if (dense)
        dense->kind->close(dense);
    free(x);
    return ok;
}

bool vecchia_krige_few(const struct vecchia *vecchia, struct dev_run *run, const struct gp_kriging *kriging,
                       const struct vecchia_cells *cells) {
    bool ok =
        kriging->m <= MOST_POINTS && suits_dense(run->device, vecchia->system->covariance, vecchia->rank);
    for (size_t cell = 0; ok && cell < cells->count; cell++)
        ok = krige_cell(vecchia, run, kriging, cells, cell);
    return ok;
}
