/* The OpenCL source that joins a tree's leaves. */
#include "gp/kernel/covariance.h"

#include <stdio.h>
#include <stdlib.h>

/* Added to a leaf's metric, so that one without them pays nothing for them. */
enum { HAS_CATEGORIES = 16, HAS_SCALES = 32 };

static int metric_of(const struct gp_kernel *leaf, bool general) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    bool scaled = kind->optional_scales ? leaf->scale_count > 0 : kind->scale != NULL;
    return (int)gp_leaf_metric(leaf) +
           (leaf->levels || (general && kind->smoothness > 0) ? HAS_CATEGORIES : 0) +
           (scaled ? HAS_SCALES : 0);
}

static size_t leaves_under(const struct gp_kernel *kernel) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    return gp_kernel_leaves(kernel, leaves);
}

/* The tree as an expression in v0, v1, ..., whose first leaf is number `first`. */
static void print_tree(FILE *out, const struct gp_kernel *kernel, size_t first) {
    if (gp_kernel_is_leaf(kernel))
        fprintf(out, "v%zu", first);
    for (size_t i = 0; i < kernel->term_count; first += leaves_under(&kernel->terms[i++])) {
        fputs(i == 0 ? "(" : kernel->type == GP_SUM ? " + " : " * ", out);
        print_tree(out, &kernel->terms[i], first);
        fputs(i + 1 == kernel->term_count ? ")" : "", out);
    }
}

/* What multiplies the given leaf in the tree: the other terms of each product above it. */
static void print_cofactors(FILE *out, const struct gp_kernel *kernel, size_t first, size_t leaf) {
    for (size_t i = 0; i < kernel->term_count; first += leaves_under(&kernel->terms[i++])) {
        if (leaf >= first && leaf < first + leaves_under(&kernel->terms[i])) {
            print_cofactors(out, &kernel->terms[i], first, leaf);
        } else if (kernel->type == GP_PRODUCT) {
            fputs(" * ", out);
            print_tree(out, &kernel->terms[i], first);
        }
    }
}

static const char *function_of(const struct gp_kernel *leaf, bool general) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    return leaf->manhattan ? kind->manhattan : general && kind->smoothness > 0 ? "any_matern" : kind->name;
}

static void print_leaf(FILE *out, const struct gp_kernel *leaf, bool general) {
    fprintf(out, "%s, %d, %d", function_of(leaf, general), metric_of(leaf, general),
            gp_kernel_kinds[leaf->type].shape != NULL);
}

static bool is_long_sum_of_like_leaves(const struct gp_kernel *kernel, bool general) {
    enum { FEWEST_TERMS = 4 };
    bool alike = kernel->type == GP_SUM && kernel->term_count >= FEWEST_TERMS;
    for (const struct gp_kernel *first = kernel->terms, *term = first;
         alike && term < first + kernel->term_count; term++)
        alike = gp_kernel_is_leaf(term) && term->type == first->type &&
                metric_of(term, general) == metric_of(first, general);
    return alike;
}

static bool is_sum_of_materns(const struct gp_kernel *kernel) {
    bool all = kernel->type != GP_PRODUCT;
    for (size_t i = 0; i < kernel->term_count; i++)
        all = all && is_sum_of_materns(&kernel->terms[i]);
    return all &&
           (!gp_kernel_is_leaf(kernel) || (gp_kernel_kinds[kernel->type].smoothness > 0 && !kernel->rotated));
}

static void print_functions(FILE *out, const struct gp_kernel *kernel, bool general) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = gp_kernel_leaves(kernel, leaves);
    if (general && is_sum_of_materns(kernel)) {
        fputs("#define LEAF_COUNT PACKED_LEAF_COUNT\n#define LEAF ANY_MATERN_LEAF\nSUM_FUNCTIONS\n", out);
        return;
    }
    fprintf(out, "#define LEAF_COUNT %zu\n", count);
    if (is_long_sum_of_like_leaves(kernel, general)) {
        fputs("#define LEAF(then) LIKE_LEAF(then, ", out);
        print_leaf(out, leaves[0], general);
        fputs(")\nSUM_FUNCTIONS\n", out);
        return;
    }
    fputs("#define TREE ", out);
    print_tree(out, kernel, 0);
    fputs("\n#define LEAVES(X)", out);
    for (size_t l = 0; l < count; l++) {
        fprintf(out, " X(%zu, ", l);
        print_leaf(out, leaves[l], general);
        fputs(", 1", out);
        print_cofactors(out, kernel, 0, l);
        fputs(")", out);
    }
    fputs("\nCOVARIANCE_FUNCTIONS\n", out);
}

static char *generate(const struct gp_kernel *kernel, bool general, struct error *err) {
    size_t size;
    char *source = NULL;
    FILE *out = open_memstream(&source, &size);
    if (out) {
        print_functions(out, kernel, general);
        bool failed = ferror(out);
        if (fclose(out) == 0 && !failed && source)
            return source;
    }
    free(source);
    (void)fail_memory(err);
    return NULL;
}

char *gp_covariance_source(const struct gp_kernel *kernel, struct error *err) {
    return generate(kernel, false, err);
}

char *gp_covariance_general_source(const struct gp_kernel *kernel, struct error *err) {
    return generate(kernel, true, err);
}
