/* What the first prediction after a factorisation prepares for all of them, and the sites of a point. */
#include "gp/solver/vecchia/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Most of a set is the nearest sites. The rest is the nearest of ever sparser samples, each taking this share
 * of the set, which reach across gaps and carry the long-range part of a kernel. */
static const struct {
    unsigned level;
    size_t share; /* in 32nds */
} SAMPLES[] = {{8, 2}, {4, 4}};

void vecchia_sites_free(struct vecchia_sites *sites) {
    if (!sites)
        return;
    dev_free(sites->rows.table);
    dev_free(sites->rows.array);
    dev_free(sites->summary);
    gp_growing_release(sites->bins_owner);
    vecchia_tree_clear(&sites->tree);
    if (sites->weights)
        sites->weights->kind->close(sites->weights);
    free(sites->refinement.weights);
    free(sites);
}

void vecchia_summarise_sites(struct vecchia_sites *sites, const struct vecchia *vecchia, struct dev_run *run,
                             const double *means) {
    const struct vecchia_stored *stored = &vecchia->stored;
    sites->summary = vecchia_inducing_summary(&stored->inducing, &vecchia->context, run, &stored->precision,
                                              means, vecchia->system->width);
}

/* Sets `weights` and `summary`. With weights, returns the training table with what they leave of Y. */
static double *summarise(struct vecchia_sites *sites, const struct vecchia *vecchia, struct dev_run *run) {
    const struct vecchia_stored *stored = &vecchia->stored;
    size_t n = vecchia->system->data->n, width = vecchia->system->width, stride = vecchia->stride;
    double *means = dev_host_room(run, width * stored->inducing.rank);
    const double *left =
        means && vecchia_refine(sites, vecchia, run, means) ? sites->refinement.residual : NULL;
    vecchia_summarise_sites(sites, vecchia, run, left ? means : stored->means);
    double *table = left ? dev_host_room(run, n * stride) : NULL;
    for (size_t i = 0; table && i < n; i++) {
        memcpy(table + i * stride, vecchia->table + i * stride, (stride - width) * sizeof *table);
        memcpy(table + (i + 1) * stride - width, left + i * width, width * sizeof *table);
    }
    free(means);
    return table;
}

static void take_bins(struct vecchia_sites *sites, const struct vecchia *vecchia, struct dev_run *run,
                      const double *table, const double *bins, size_t count) {
    size_t bytes = count * vecchia->stride * sizeof *bins;
    if (!(sites->bins = gp_growing_extend(&sites->bins_owner, NULL, bins, bytes, 0)))
        (void)fail_memory(&run->error);
    sites->rows.table = vecchia_upload(run, bins, bytes);
    if (vecchia->tail > 0 && dev_ok(run)) {
        struct dev_buffer *alone = sites->rows.table;
        sites->rows.table = vecchia_tail_after_bins(vecchia, run, table, alone, count, 0, true);
        dev_free(alone);
    }
    vecchia_tree_build(&sites->tree, run, &vecchia->space, bins, vecchia->stride, count);
    if (sites->rows.rank == 0)
        return;
    struct vecchia_array basis = vecchia_array_new(run, count + vecchia->tail, sites->rows.rank);
    vecchia_inducing_basis(&vecchia->stored.inducing, &vecchia->context, run, sites->rows.table,
                           vecchia->stride, basis);
    sites->rows.array = basis.buffer;
    sites->rows.span = basis.span;
}

/* With the `changed` table, unless that is NULL. */
static void take_rows(struct vecchia_sites *sites, const struct vecchia *vecchia, struct dev_run *run,
                      const double *changed) {
    size_t bytes = vecchia->system->data->n * vecchia->stride * sizeof *changed;
    sites->rows = vecchia->rows;
    sites->rows.table = changed ? vecchia_upload(run, changed, bytes) : dev_share(vecchia->rows.table);
    sites->rows.array = sites->rows.rank ? dev_share(vecchia->rows.array) : NULL;
    sites->tree = vecchia_tree_share(&vecchia->tree);
}

bool vecchia_choose_sites(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_sites *sites = calloc(1, sizeof *sites);
    if (!sites)
        return fail_memory(&run->error);
    sites->rows = (struct vecchia_rows){.width = vecchia->rows.width, .rank = vecchia->rows.rank};
    double *changed = sites->rows.rank ? summarise(sites, vecchia, run) : NULL;
    size_t count = 0;
    const double *table = changed ? changed : vecchia->table;
    double *bins = vecchia_average_rows(vecchia, run, table, &count);
    if (bins)
        take_bins(sites, vecchia, run, table, bins, count);
    else
        take_rows(sites, vecchia, run, changed);
    free(bins);
    free(changed);
    /* Another prediction may have done all this while this one paused. */
    if (dev_ok(run) && !vecchia->sites)
        vecchia->sites = sites;
    else
        vecchia_sites_free(sites);
    return dev_ok(run);
}

/* Of averaged sites: `old`, then the basis at those from `first` on. */
static struct dev_buffer *extend_basis(const struct vecchia_sites *sites, const struct vecchia *vecchia,
                                       struct dev_run *run, struct dev_buffer *old, size_t first,
                                       bool in_place) {
    size_t added = sites->tree.count + vecchia->tail - first, row = vecchia->stride * sizeof(double);
    struct vecchia_array basis = vecchia_array_new(run, added, sites->rows.rank);
    struct dev_buffer *table = vecchia_slice(run, sites->rows.table, first * row, added * row);
    vecchia_inducing_basis(&vecchia->stored.inducing, &vecchia->context, run, table, vecchia->stride, basis);
    row = basis.span * sizeof(double);
    struct dev_buffer *all = vecchia_grow(run, old, first * row, added * row, in_place);
    dev_copy(run, all, first * row, basis.buffer, 0, added * row);
    vecchia_array_free(&basis);
    dev_free(table);
    return all;
}

void vecchia_inherit_sites(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older,
                           bool in_place) {
    const struct vecchia_sites *old = older->sites;
    struct vecchia_sites *sites = old && !old->weights ? calloc(1, sizeof *sites) : NULL;
    if (!(vecchia->sites = sites)) /* The first prediction will find them. */
        return;
    if (old->tree.count == older->tree.count) {
        take_rows(sites, vecchia, run, NULL);
        return;
    }
    *sites = (struct vecchia_sites){.rows = old->rows, .tree = vecchia_tree_share(&old->tree)};
    sites->bins = gp_growing_extend(&sites->bins_owner, old->bins_owner, old->bins,
                                    old->tree.count * vecchia->stride * sizeof *old->bins, 0);
    sites->rows.table = vecchia_tail_after_bins(vecchia, run, vecchia->table, old->rows.table,
                                                old->tree.count, older->tail, in_place);
    if (sites->rows.rank > 0)
        sites->rows.array =
            extend_basis(sites, vecchia, run, old->rows.array, old->tree.count + older->tail, in_place);
}

/* Where few rows could be averaged, the near ones hide the far ones, and half the allowance is plenty. */
size_t vecchia_sites_in_set(const struct vecchia *vecchia) {
    const struct gp_system *system = vecchia->system;
    size_t most = system->prediction_neighbors, count = vecchia->sites->tree.count;
    if (count <= most)
        return count;
    return 5 * count < 4 * vecchia->tree.count ? most : max_size(most / 2, min_size(system->neighbors, most));
}

double vecchia_find_sites(const struct vecchia *vecchia, size_t size, struct vecchia_searcher *searcher,
                          const double *middle, int32_t *set) {
    const struct vecchia_tree *tree = &vecchia->sites->tree;
    struct vecchia_query query = {.probes = middle, .probe_count = 1, .coarse = true, .before = tree->count};
    int32_t *rows = set + VECCHIA_SET_HEAD;
    size_t found = 0;
    bool takes_all = tree->count <= size;
    for (size_t i = 0; i < COUNT_OF(SAMPLES) && !takes_all; i++) {
        query.level = SAMPLES[i].level;
        query.wanted = size * SAMPLES[i].share / 32;
        found += vecchia_search(searcher, &query, rows + found, NULL);
        query.coarse_level = query.level;
        query.coarse = false;
    }
    double reach;
    query.level = 0;
    query.wanted = size - found;
    found += vecchia_search(searcher, &query, rows + found, &reach);
    for (size_t i = 0; i < found; i++)
        rows[i] = vecchia_tree_row(tree, (size_t)rows[i]);
    reach = takes_all ? INFINITY : reach;
    found += vecchia_tail_within(vecchia, middle, 1, reach, rows + found);
    set[VECCHIA_SET_NEIGHBORS] = set[VECCHIA_SET_ROWS] = (int32_t)found;
    return reach;
}
