#include "model/spec.h"

#include "base/util.h"
#include "gp/likelihood/check.h"
#include "table/text/words.h"

#include <math.h>
#include <stdlib.h>

/* These ask for one GP's own numbers, as does naming a kernel. */
static bool wants_one_gp(const struct gp_spec *spec) {
    return spec->gradient || spec->optimize.objective == GP_OBJECTIVE_ML || spec->output_variance;
}

static bool searches(const struct model_spec *spec) {
    return spec->automatic && spec->member_count == 0 && !wants_one_gp(&spec->gp);
}

bool model_spec_names_kernel(const struct model_spec *spec) {
    return !spec->automatic && spec->member_count == 0;
}

bool model_spec_takes_gaps(const struct model_spec *spec) {
    return searches(spec) || spec->member_count > 0;
}

bool model_spec_is_one_gp(const struct model_spec *spec, const struct model_rows *rows) {
    return model_spec_names_kernel(spec) && spec->transform == TRANSFORM_NONE && !spec->log_inputs &&
           gp_likelihood_kinds[spec->gp.likelihood]->conjugate && !rows->groups;
}

static bool count_levels(struct gp_spec *spec, const struct columns *columns, struct error *err) {
    if (columns->categories && !spec->levels && !(spec->levels = calloc(columns->d, sizeof *spec->levels)))
        return fail_memory(err);
    for (size_t j = 0; columns->categories && j < columns->d; j++)
        spec->levels[j] = columns->categories[j].count;
    return true;
}

static struct phrase input_name(const struct columns *columns, size_t input) {
    return columns->inputs ? phrase("input \"%.60s\"", columns->inputs[input]) : phrase("input %zu", input);
}

bool log_inputs_check(const bool *log_inputs, const struct columns *columns, const struct gp_data *data,
                      struct error *err) {
    for (size_t at = 0; log_inputs && at < data->n * data->d; at++) {
        if (log_inputs[at % data->d] && data->x[at] <= 0)
            return fail(
                err, ERROR_INVALID, "out_of_range", "log_inputs",
                "%s is %g in row %zu, and a log scale needs values above 0; leave it out of log_inputs",
                input_name(columns, at % data->d).text, data->x[at], gp_row_number(data, at / data->d));
    }
    return true;
}

bool model_spec_check_rows(const struct model_spec *spec, const struct gp_data *data,
                           const struct columns *columns, struct error *err) {
    size_t at = first_forbidden(spec->transform, data);
    if (at < data->n * data->p)
        return fail(err, ERROR_INVALID, "out_of_range", "transform",
                    "y is %g in row %zu, and the %s transform needs values %s; leave transform out",
                    data->y[at], gp_row_number(data, at / data->p), transform_names[spec->transform],
                    transform_domain((struct transform){.type = spec->transform}));
    enum gp_likelihood_type likelihood = data->exposure && spec->automatic ? GP_POISSON : spec->gp.likelihood;
    return gp_targets_check(spec->likelihood_given ? spec->gp.likelihood : likelihood, data, err) &&
           gp_exposures_check(data, err) && log_inputs_check(spec->log_inputs, columns, data, err);
}

/* Box-Cox with a power of 0 is the logarithm, and no input on a log scale is none. */
static bool complete_scales(struct model_spec *spec, const struct columns *columns, struct error *err) {
    if (spec->transform == TRANSFORM_BOX_COX && spec->power.fixed && spec->power.value == 0)
        spec->transform = TRANSFORM_LOG;
    for (size_t j = 0; spec->log_inputs && j < columns->d; j++) {
        if (spec->log_inputs[j] && columns->categories && columns->categories[j].count)
            return fail(err, ERROR_INVALID, "conflicting_fields", "log_inputs",
                        "%s is a category, which has no log scale", input_name(columns, j).text);
        if (spec->log_inputs[j] && spec->gp.bounds && spec->gp.bounds[2 * j] <= 0)
            return fail(err, ERROR_INVALID, "out_of_range", "bounds",
                        "%s is on a log scale, so its bounds must be above 0", input_name(columns, j).text);
    }
    return spec->transform != TRANSFORM_BOX_COX ||
           gp_parameter_check(&spec->power, "transform.power", false, err);
}

/* Words and booleans are classes, and an exposure means counts, unless the request says otherwise. The search
 * chooses between the two likelihoods for counts. */
static bool complete_likelihood(struct model_spec *spec, const struct gp_data *data,
                                const struct columns *columns, struct error *err) {
    if (spec->member_count)
        return true;
    if (!spec->likelihood_given && (columns->classes.count || (data->exposure && !spec->automatic))) {
        spec->gp.likelihood = columns->classes.count ? GP_BERNOULLI : GP_NEGATIVE_BINOMIAL;
        spec->likelihood_given = true;
    }
    enum gp_support support =
        spec->likelihood_given || !data->exposure ? gp_support_of(spec->gp.likelihood) : GP_COUNTS;
    if (data->exposure && (support != GP_COUNTS || data->noise))
        return fail(
            err, ERROR_INVALID, "conflicting_fields", "exposure",
            "exposure is for counts, so it goes with the poisson or negative_binomial likelihood, and "
            "with no noise_variance");
    return support == GP_REALS || spec->transform == TRANSFORM_NONE ||
           fail(err, ERROR_INVALID, "conflicting_fields", "transform",
                "counts and classes take no transform; leave it out");
}

static bool complete_one(struct model_spec *spec, const struct gp_data *data, const struct columns *columns,
                         struct error *err) {
    return count_levels(&spec->gp, columns, err) && complete_likelihood(spec, data, columns, err) &&
           gp_spec_complete(&spec->gp, data, err) && complete_scales(spec, columns, err);
}

/* A member of one output is checked against that output alone. */
static bool check_member_rows(const struct model_spec *member, const struct gp_data *data,
                              const struct columns *columns, struct error *err) {
    if (!member->output_given)
        return model_spec_check_rows(member, data, columns, err);
    struct gp_data one = *data;
    one.p = 1;
    if (!(one.y = new_doubles(data->n)))
        return fail_memory(err);
    for (size_t i = 0; i < data->n; i++)
        one.y[i] = data->y[i * data->p + member->output];
    bool ok = model_spec_check_rows(member, &one, columns, err);
    free(one.y);
    return ok;
}

static bool agrees_with_earlier(const struct model_spec *members, size_t index) {
    const struct model_spec *member = &members[index];
    for (const struct model_spec *other = members; other < member; other++) {
        bool shared = !member->output_given || !other->output_given || member->output == other->output;
        if (shared && gp_support_of(member->gp.likelihood) != gp_support_of(other->gp.likelihood))
            return false;
    }
    return true;
}

static bool complete_members(struct model_spec *spec, const struct gp_data *data,
                             const struct columns *columns, struct error *err) {
    if (spec->member_count && (spec->transform_given || spec->log_inputs || spec->likelihood_given))
        return fail(err, ERROR_INVALID, "conflicting_fields", "members",
                    "each of the members has its own transform, log_inputs and likelihood; give them there");
    for (size_t i = 0; i < spec->member_count; i++) {
        struct model_spec *member = &spec->members[i];
        if (member->output >= data->p)
            return fail(err, ERROR_INVALID, "out_of_range", "members",
                        "members[%zu].output is %zu, and y has %zu outputs, counted from 0", i,
                        member->output, data->p);
        if (member->partner_given &&
            (!member->output_given || member->partner >= data->p || member->partner == member->output))
            return fail(err, ERROR_INVALID, "out_of_range", "members",
                        "members[%zu].partner must be another output than its own, which it must name", i);
        spec_take_method(&member->gp, &spec->gp);
        member->gp.optimize = spec->gp.optimize;
        if (!complete_one(member, data, columns, err) || !check_member_rows(member, data, columns, err)) {
            error_set(err, err->kind, err->code, phrase("members[%zu].%.100s", i, err->field).text,
                      "in members[%zu], %s", i, err->message);
            return false;
        }
        if (!agrees_with_earlier(spec->members, i))
            return fail(err, ERROR_INVALID, "conflicting_fields", phrase("members[%zu].likelihood", i).text,
                        "the members of one output must all be of counts, all of classes, or all of neither");
    }
    return true;
}

static bool check_one_gp_options(const struct model_spec *spec, const struct model_rows *rows,
                                 struct error *err) {
    const char *field = spec->gp.output_variance ? "output_variance" : spec->gp.gradient ? "gradient" : NULL;
    bool has_one_gp = !rows->groups && rows->data.p == 1 && !spec->gp.output_variance;
    return !field || model_spec_is_one_gp(spec, rows) || has_one_gp ||
           fail(err, ERROR_INVALID, "conflicting_fields", field,
                "%s belongs to a model that is one GP, so it does not go with group, members, transform or "
                "log_inputs",
                field);
}

bool model_spec_complete(struct model_spec *spec, const struct model_rows *rows,
                         const struct columns *columns, struct error *err) {
    spec->automatic = searches(spec);
    return complete_one(spec, &rows->data, columns, err) &&
           model_spec_check_rows(spec, &rows->data, columns, err) &&
           complete_members(spec, &rows->data, columns, err) && check_one_gp_options(spec, rows, err);
}

bool model_spec_restore(struct model_spec *spec, const struct gp_data *data, struct error *err) {
    bool ok = gp_spec_complete(&spec->gp, data, err) &&
              complete_scales(spec, &(struct columns){.d = data->d}, err) &&
              (!spec->gp.output_variance || fail(err, ERROR_INVALID, "conflicting_fields", "output_variance",
                                                 "a mixture has no output_variance"));
    for (size_t i = 0; ok && i < spec->member_count; i++)
        ok = model_spec_restore(&spec->members[i], data, err);
    return ok;
}

bool model_spec_copy(struct model_spec *to, const struct model_spec *from, const struct gp_data *data,
                     struct error *err) {
    *to = *from;
    to->log_inputs = from->log_inputs ? duplicate(from->log_inputs, data->d * sizeof(bool)) : NULL;
    to->members = from->members ? calloc(from->member_count, sizeof *to->members) : NULL;
    to->member_count = to->members ? from->member_count : 0;
    bool ok = gp_spec_copy(&to->gp, &from->gp, data, err) &&
              ((!to->log_inputs == !from->log_inputs && to->member_count == from->member_count) ||
               fail_memory(err));
    for (size_t i = 0; ok && from->members && i < to->member_count; i++)
        ok = model_spec_copy(&to->members[i], &from->members[i], data, err);
    return ok;
}

void model_spec_clear(struct model_spec *spec) {
    gp_spec_clear(&spec->gp);
    free(spec->log_inputs);
    for (size_t i = 0; i < spec->member_count; i++)
        model_spec_clear(&spec->members[i]);
    free(spec->members);
    *spec = (struct model_spec){0};
}
