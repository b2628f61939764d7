/* The trials that the models are fitted to. Any thread. */
#pragma once

#include "model/suggest/study.h"

enum { EVIDENCE_ROWS = 512, EVIDENCE_FAILURES = 128, EVIDENCE_PENDING = 256 };

struct evidence {
    size_t done;    /* how many trials have a result that is no penalty */
    double penalty; /* the least loss that is one, or infinity */
    /* How far from its limits a constraint's result may lie before it is a penalty; or infinity. */
    double reaches[STUDY_MAX_CONSTRAINTS];
    /* Trials by number. Any first part of `results` stands for the whole; the others are the latest. */
    size_t result_count, results[EVIDENCE_ROWS];
    size_t failure_count, failures[EVIDENCE_FAILURES]; /* with the penalties */
    size_t pending_count, pending[EVIDENCE_PENDING];
};

/* A trial's result for a constraint, with a penalty brought within its reach; or NaN. */
double evidence_constrained(const struct evidence *evidence, const struct study *study, size_t trial,
                            size_t constraint);

/* False means out of memory. */
bool evidence_gather(struct evidence *evidence, const struct study *study);
