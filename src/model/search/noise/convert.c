#include "model/search/noise/convert.h"

#include "base/util.h"
#include "cl/workers.h"
#include "model/search/noise/tune.h"

#include <stdlib.h>
#include <string.h>

bool convert_member(const struct search *search, const struct gp_data *data, const struct member *from,
                    const struct conversion *conversion, struct member *to) {
    static const double MOST_RATIO = 2;
    struct error *err = &search->call->run.error;
    struct member_form form = *from->form;
    form.gp.likelihood = conversion->likelihood;
    form.gp.noise = (struct gp_parameter){0};
    size_t kernel = gp_kernel_parameter_count(&form.gp.kernel), count = gp_spec_parameter_count(&form.gp);
    *to = (struct member){form_list_add(search->forms, &form, data, err), from->weight, from->power,
                          new_doubles(count)};
    if (!to->form || !to->values)
        return to->form && fail_memory(err);
    memcpy(to->values, from->values, kernel * sizeof(double));
    memcpy(to->values + kernel, conversion->values, (count - kernel) * sizeof(double));
    if (conversion->noise > 0)
        to->values[kernel] *= fmin(fmax(member_noise(from) / conversion->noise, 1 / MOST_RATIO), MOST_RATIO);
    return true;
}

bool add_converted(const struct search *search, const struct gp_data *data, const struct member *from,
                   const struct conversion *conversion, struct mixture *to) {
    struct member member;
    bool ok = convert_member(search, data, from, conversion, &member) &&
              mixture_add(to, &member, &search->call->run.error);
    free(member.values);
    return ok;
}

/* A seasonal member has many states, and more of them forecast no better. */
void thin_mixture(struct mixture *mixture, size_t rows) {
    enum { SMALL_ROWS = 300, MIDDLE_ROWS = 2048, SMALL = 6, MIDDLE = 3, LARGE = 2 };
    bool small = rows <= SMALL_ROWS && mixture->count > 0 && !is_seasonal(mixture->members);
    size_t most = small ? SMALL : rows <= MIDDLE_ROWS ? MIDDLE : LARGE, placed = 0;
    double total = 0, passed = 0;
    for (size_t i = 0; i < mixture->count; i++)
        total += mixture->members[i].weight;
    for (size_t i = 0; mixture->count > most && i < mixture->count; i++) {
        passed += mixture->members[i].weight / total * (double)most;
        size_t earlier = placed;
        while ((double)placed + 0.5 < passed)
            placed++;
        mixture->members[i].weight = (double)(placed - earlier);
    }
    mixture_normalise(mixture);
}

struct gp_spec spec_under(const struct search *search, enum gp_likelihood_type likelihood) {
    struct gp_spec spec = search->spec->gp;
    spec.likelihood = likelihood;
    return spec;
}

static bool tune_task(void *tuning, size_t first, size_t last) {
    (void)first;
    (void)last;
    return tune_likelihood(tuning, -INFINITY);
}

static bool tune_on_rows(const struct search *search, const struct gp_data *seen,
                         const struct gp_moments *cavities, struct conversion *conversion,
                         double *site_noise) {
    static const double CELL_SECONDS = 2e-6;
    struct tuning tuning = {
        .spec = spec_under(search, conversion->likelihood), .data = seen, .cavities = cavities};
    memcpy(tuning.values, conversion->values, sizeof tuning.values);
    bool ok =
        dev_spread(&search->call->run, 1, CELL_SECONDS * (double)(seen->n * seen->d), tune_task, &tuning);
    memcpy(conversion->values, tuning.values, sizeof tuning.values);
    for (size_t i = 0; ok && site_noise && i < seen->n; i++)
        site_noise[i] = tuning.sites->sites[i].noise;
    gp_sites_close(tuning.sites);
    return ok;
}

void replace_members(struct search_set *set, struct mixture *mixture) {
    mixture_clear(&set->mixture);
    set->mixture = *mixture;
    *mixture = (struct mixture){0};
}

static bool tune_on_some_rows(const struct search *search, const struct gp_data *seen,
                              const struct gp_moments *cavities, struct conversion *conversion) {
    struct error *err = &search->call->run.error;
    struct gp_data some = {0};
    size_t n, *rows = rows_for_uneven_noise(seen->n, &n);
    struct gp_moments *theirs = calloc(n, sizeof *theirs);
    bool ok = ((rows && theirs) || fail_memory(err)) && gp_data_select(&some, seen, rows, n, err);
    for (size_t i = 0; ok && i < n; i++)
        theirs[i] = cavities[rows[i]];
    ok = ok && tune_on_rows(search, &some, theirs, conversion, NULL);
    gp_data_clear(&some);
    free(theirs);
    free(rows);
    return ok;
}

bool tune_conversion(const struct search *search, const struct gp_data *seen,
                     const struct gp_moments *cavities, struct conversion *conversion, double *site_noise) {
    return conversion->likelihood == GP_HETEROSCEDASTIC && seen->n > UNEVEN_ROWS && !site_noise
               ? tune_on_some_rows(search, seen, cavities, conversion)
               : tune_on_rows(search, seen, cavities, conversion, site_noise);
}
