/* A factor's memory. Tiles lie row after row, so a factor of more rows can carry on in the same buffer: it
 * overwrites only the last, partial row of tiles, of which the lender keeps a copy. */
#include "base/util.h"
#include "linalg/tiling.h"

static struct dev_factor without_tiles(struct dev_run *run, const struct dev_tiling *tiling, size_t n) {
    size_t padded = round_up(n, tiling->edge) * sizeof(double);
    struct dev_factor factor = {.lower = {.tiling = tiling, .shape = DEV_LOWER, .rows = n, .columns = n}};
    factor.inverses = dev_alloc(run, padded * tiling->edge);
    factor.pivots = dev_alloc(run, padded);
    return factor;
}

struct dev_factor dev_factor_new(struct dev_run *run, const struct dev_tiling *tiling, size_t n) {
    struct dev_factor factor = without_tiles(run, tiling, n);
    factor.lower = dev_matrix_new(run, tiling, DEV_LOWER, n, n);
    return factor;
}

void dev_factor_free(struct dev_factor *factor) {
    dev_matrix_free(&factor->lower);
    dev_free(factor->inverses);
    dev_free(factor->pivots);
    dev_free(factor->set_aside);
    *factor = (struct dev_factor){0};
}

/* The leading part that fills its tiles. */
static struct dev_matrix whole_tiles(struct dev_matrix lower) {
    lower.rows = lower.columns = lower.rows - lower.rows % lower.tiling->edge;
    return lower;
}

/* Puts `with` in `place`, unless the run has failed, and frees the buffer that is left over. */
static void replace(struct dev_run *run, struct dev_buffer **place, struct dev_buffer *with) {
    dev_free(dev_ok(run) ? *place : with);
    if (dev_ok(run))
        *place = with;
}

static void lend(struct dev_run *run, struct dev_factor *from, struct dev_factor *to) {
    struct dev_matrix kept = whole_tiles(from->lower);
    size_t offset = dev_matrix_bytes(&kept), bytes = dev_matrix_bytes(&from->lower) - offset;
    struct dev_buffer *last_row = dev_alloc(run, bytes);
    dev_copy(run, last_row, 0, from->lower.buffer, offset, bytes);
    replace(run, &from->set_aside, last_row);
    to->lower.buffer = dev_share(from->lower.buffer);
}

void dev_factor_unshare(struct dev_run *run, struct dev_factor *factor) {
    struct dev_matrix *lower = &factor->lower, kept = whole_tiles(*lower);
    size_t offset = dev_matrix_bytes(&kept);
    if (dev_ok(run) && dev_is_shared(lower->buffer))
        replace(run, &lower->buffer, dev_matrix_copy(run, lower).buffer);
    if (factor->set_aside)
        dev_copy(run, lower->buffer, offset, factor->set_aside, 0, dev_matrix_bytes(lower) - offset);
    replace(run, &factor->set_aside, NULL);
}

struct dev_factor dev_factor_extend(struct dev_run *run, struct dev_factor *older, size_t n, bool may_lend,
                                    size_t *finished) {
    const struct dev_tiling *tiling = older->lower.tiling;
    size_t kept = whole_tiles(older->lower).rows, octets = older->lower.rows - older->lower.rows % DEV_OCTET;
    *finished = dev_shape_for(tiling, n - octets) == DEV_STRIPS ? octets : kept;
    if (older->set_aside)
        dev_factor_unshare(run, older);
    struct dev_factor factor = without_tiles(run, tiling, n);
    dev_copy(run, factor.inverses, 0, older->inverses, 0, kept * tiling->edge * sizeof(double));
    dev_copy(run, factor.pivots, 0, older->pivots, 0, kept * sizeof(double));
    if (may_lend && dev_matrix_bytes(&factor.lower) <= dev_capacity(older->lower.buffer)) {
        lend(run, older, &factor);
    } else {
        factor.lower = dev_matrix_new(run, tiling, DEV_LOWER, n, n);
        dev_copy(run, factor.lower.buffer, 0, older->lower.buffer, 0, dev_matrix_bytes(&older->lower));
    }
    return factor;
}
