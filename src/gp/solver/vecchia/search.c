/* Best-first search of the tree. Distances are squared. */
#include "base/util.h"
#include "gp/solver/vecchia/tree.h"

#include <math.h>
#include <stdlib.h>

enum { LEAF = 1 << VECCHIA_LEAF_HEIGHT, MAX_WAITING = 4096, MOST_TOGETHER = 12 };

struct node {
    double distance;
    uint32_t position, height;
};

struct vecchia_searcher {
    const struct vecchia_tree *tree;
    const struct vecchia_query *query;
    double limit; /* the wanted rows lie within it */
    size_t waiting, found;
    struct node heap[MAX_WAITING];
    double finds[]; /* distance, position */
};

struct vecchia_searcher *vecchia_searcher_new(const struct vecchia_tree *tree, size_t most) {
    struct vecchia_searcher *searcher = malloc(sizeof *searcher + 2 * (2 * most + LEAF) * sizeof(double));
    if (searcher)
        searcher->tree = tree;
    return searcher;
}

static void push(struct vecchia_searcher *searcher, struct node node) {
    if (node.distance >= searcher->limit || searcher->waiting == MAX_WAITING)
        return;
    size_t at = searcher->waiting++;
    for (; at > 0 && node.distance < searcher->heap[(at - 1) / 2].distance; at = (at - 1) / 2)
        searcher->heap[at] = searcher->heap[(at - 1) / 2];
    searcher->heap[at] = node;
}

static struct node pop(struct vecchia_searcher *searcher) {
    struct node *heap = searcher->heap, nearest = heap[0], last = heap[--searcher->waiting];
    size_t at = 0;
    for (size_t child = 1; child < searcher->waiting; at = child, child = 2 * child + 1) {
        child += child + 1 < searcher->waiting && heap[child + 1].distance < heap[child].distance;
        if (last.distance <= heap[child].distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return nearest;
}

static inline double gap_to(double probe, double low, double high) {
    double inside = probe > low ? probe : low;
    return probe - (inside < high ? inside : high);
}

typedef double two_doubles __attribute__((vector_size(16)));

/* From the nearest of MOST_TOGETHER probes to a point. This is most of a search among many inputs. */
static inline double nearest_to_point(const struct vecchia_searcher *searcher, const double *probes,
                                      const double *point) {
    two_doubles sums[MOST_TOGETHER / 2] = {0};
    for (size_t axis = 0; axis < searcher->tree->dimensions; axis++, probes += searcher->query->probe_count) {
        for (size_t i = 0; i < COUNT_OF(sums); i++) {
            two_doubles gaps = (two_doubles){probes[2 * i], probes[2 * i + 1]} - point[axis];
            sums[i] += gaps * gaps;
        }
    }
    double least = INFINITY;
    for (size_t i = 0; i < MOST_TOGETHER; i++)
        least = sums[i / 2][i % 2] < least ? sums[i / 2][i % 2] : least;
    return least;
}

/* From the nearest probe to a box, which may be a point. */
static inline __attribute__((always_inline)) double distance_to(const struct vecchia_searcher *searcher,
                                                                const double *low, const double *high) {
    enum { TOGETHER = 4 };
    size_t count = searcher->query->probe_count, dimensions = searcher->tree->dimensions, first = 0;
    const double *probes = searcher->query->probes;
    double least = INFINITY;
    for (; low == high && first + MOST_TOGETHER <= count; first += MOST_TOGETHER) {
        double distance = nearest_to_point(searcher, probes + first, low);
        least = distance < least ? distance : least;
    }
    for (; first + TOGETHER <= count; first += TOGETHER) {
        double sums[TOGETHER] = {0};
        for (size_t axis = 0; axis < dimensions; axis++) {
            for (size_t i = 0; i < TOGETHER; i++) {
                double gap = gap_to(probes[axis * count + first + i], low[axis], high[axis]);
                sums[i] += gap * gap;
            }
        }
        for (size_t i = 0; i < TOGETHER; i++)
            least = sums[i] < least ? sums[i] : least;
    }
    for (; first < count; first++) {
        double sum = 0;
        for (size_t axis = 0; axis < dimensions; axis++) {
            double gap = gap_to(probes[axis * count + first], low[axis], high[axis]);
            sum += gap * gap;
        }
        least = sum < least ? sum : least;
    }
    /* A query may lie so far out that its distances overflow. */
    return least < 1e300 ? least : 1e300;
}

static struct node measure(const struct vecchia_searcher *searcher, size_t position, unsigned height) {
    struct node node = {INFINITY, (uint32_t)position, height};
    if (position < searcher->tree->count) {
        const double *box = vecchia_tree_box(searcher->tree, position, height);
        node.distance = distance_to(searcher, box, box + searcher->tree->dimensions);
    }
    return node;
}

static void keep_nearest(struct vecchia_searcher *searcher) {
    size_t wanted = searcher->query->wanted;
    vecchia_select(searcher->finds, 2, 0, searcher->found, wanted - 1);
    searcher->found = wanted;
    searcher->limit = searcher->finds[2 * (wanted - 1)];
}

static void scan_leaf(struct vecchia_searcher *searcher, struct node leaf) {
    const struct vecchia_query *query = searcher->query;
    size_t end = min_size(leaf.position + ((size_t)1 << leaf.height), searcher->tree->count);
    size_t fine_bits = ((size_t)1 << query->coarse_level) - 1;
    for (size_t position = leaf.position; position < end; position += (size_t)1 << query->level) {
        if (position & fine_bits ? position >= query->before : !query->coarse)
            continue;
        const double *point = vecchia_tree_point(searcher->tree, position);
        double distance = distance_to(searcher, point, point);
        searcher->finds[2 * searcher->found] = distance;
        searcher->finds[2 * searcher->found + 1] = (double)position;
        searcher->found += distance < searcher->limit;
    }
    if (searcher->found >= query->wanted + (isinf(searcher->limit) ? 0 : 1 + query->wanted / 4))
        keep_nearest(searcher);
}

/* Goes down to the nearest leaf under `node`, leaving the other branches for later. */
static void descend(struct vecchia_searcher *searcher, struct node node) {
    while (node.height > searcher->query->level + VECCHIA_LEAF_HEIGHT) {
        unsigned height = node.height - 1;
        struct node left = measure(searcher, node.position, height);
        struct node right = measure(searcher, node.position + ((size_t)1 << height), height);
        push(searcher, right.distance < left.distance ? left : right);
        node = right.distance < left.distance ? right : left;
        if (node.distance >= searcher->limit)
            return;
    }
    scan_leaf(searcher, node);
}

size_t vecchia_search(struct vecchia_searcher *searcher, const struct vecchia_query *query,
                      int32_t *positions, double *reach) {
    searcher->query = query;
    searcher->limit = query->wanted ? INFINITY : 0;
    searcher->waiting = searcher->found = 0;
    push(searcher, (struct node){0, 0, searcher->tree->height});
    for (size_t visits = 256 + 2 * query->wanted;
         visits > 0 && searcher->waiting > 0 && searcher->heap[0].distance < searcher->limit; visits--)
        descend(searcher, pop(searcher));
    if (searcher->found > query->wanted)
        keep_nearest(searcher);
    for (size_t i = 0; i < searcher->found; i++)
        positions[i] = (int32_t)searcher->finds[2 * i + 1];
    if (reach)
        *reach = searcher->limit;
    return searcher->found;
}
