/* Telling stray rows from peaks and steps. For the device's holder. */
#pragma once

#include "model/search/noise/trial.h"

/* Each row's error and its variance under a Gaussian member, were the rows that are `absent` not there. The
 * variance of those is a typical one. `answered` is false if the member has no answer. */
bool errors_without(const struct search *search, const struct member *member, const struct gp_data *seen,
                    const bool *absent, struct gp_moments *errors, bool *answered);

struct isolation {
    size_t strays;
    size_t features; /* wild rows that their neighbours bear out */
};

/* Flags the rows whose errors are wild and that stand alone. `strays` starts as n times false. */
bool isolate_strays(const struct search *search, const struct held_out *leader, bool *strays,
                    struct isolation *found);
