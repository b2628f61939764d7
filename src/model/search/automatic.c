#include "model/search/automatic.h"

#include "base/util.h"
#include "model/search/learn_member.h"
#include "model/search/series/series.h"
#include "model/search/tabular/tabular.h"

#include <stdlib.h>

/* A set goes to the first that applies. */
static const struct search_kind *const KINDS[] = {&series_search, &tabular_search};

static const struct search_kind *kind_for(const struct model_spec *spec, const struct columns *columns,
                                          const struct gp_data *data) {
    for (size_t k = 0; k < COUNT_OF(KINDS); k++) {
        if (KINDS[k]->applies(spec, columns, data))
            return KINDS[k];
    }
    return NULL;
}

bool automatic_prepare(struct gp_engine *engine, const struct model_spec *spec, const struct columns *columns,
                       const struct gp_data *data, struct error *err) {
    const struct search_kind *kind = kind_for(spec, columns, data);
    return !kind || kind->prepare(engine, spec, columns, data, err);
}

/* The plain model, on the scales that the request gives. */
static bool fall_back(const struct search *search, struct search_set **room) {
    struct error *err = &search->call->run.error, refusal = {0};
    bool scaled = search->spec->transform != TRANSFORM_NONE || search->spec->log_inputs, ok = true;
    struct search bare = *search;
    bare.sets = room;
    bare.count = 0;
    for (size_t i = 0; ok && i < search->count; i++) {
        struct search_set *set = search->sets[i];
        if (set->plain && set->mixture.count == 0 && scaled)
            bare.sets[bare.count++] = set;
        else if (set->plain && set->mixture.count == 0)
            ok = mixture_add(&set->mixture, &(struct member){search->plain_form, 1, 0, (double *)set->plain},
                             err);
    }
    return ok && add_learned_members(&bare, search->spec, 1, &refusal);
}

bool automatic_search(const struct search *search) {
    struct search share = *search;
    const struct search_kind **kinds = calloc(search->count, sizeof(const struct search_kind *));
    share.sets = calloc(search->count, sizeof(struct search_set *));
    bool ok = (kinds && share.sets) || fail_memory(&search->call->run.error);
    for (size_t i = 0; ok && i < search->count; i++) {
        if (search->sets[i]->plain)
            kinds[i] = kind_for(search->spec, search->columns, &search->sets[i]->data);
    }
    search->call->progress.stage = "searching";
    for (size_t k = 0; ok && k < COUNT_OF(KINDS) && clock_seconds() < search->deadline; k++) {
        share.count = 0;
        for (size_t i = 0; i < search->count; i++) {
            if (kinds[i] && kinds[i] == KINDS[k])
                share.sets[share.count++] = search->sets[i];
        }
        ok = share.count == 0 || KINDS[k]->run(&share);
    }
    ok = ok && fall_back(search, share.sets);
    free((void *)kinds);
    free((void *)share.sets);
    return ok;
}
