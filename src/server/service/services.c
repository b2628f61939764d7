#include "server/service/services.h"

#include "base/util.h"
#include "server/schedule/budget.h"
#include "server/schedule/jobs.h"
#include "server/schedule/turns.h"
#include "store/registry.h"

#include <stdlib.h>
#include <string.h>

static bool predict_once(struct gp_call *call, struct model *model, bool variance) {
    struct model_query query = {.m = 1, .x = model->rows.data.x, .variance = variance};
    struct model_prediction prediction = {0};
    bool ok = model_predict(call, model, &query, &prediction);
    model_prediction_clear(&prediction);
    return ok;
}

/* Drivers and the dynamic linker do much of their work at first use. No other thread has the device yet. */
static bool warm_up(const struct services *services, struct error *err) {
    static const char text[] = "{\"x\": [0, 1, 2, 3], \"y\": [0, 1, 0, -1], \"kernel\": \"matern32\", "
                               "\"optimize\": {\"max_evaluations\": 8}}";
    static const struct request_limits limits = {4, 1, 1, 1};
    struct request_body body = {.bytes = text, .size = strlen(text), .limits = &limits};
    struct fit_request request = {0};
    struct gp_call call = gp_call_begin(services->engine, NULL, NULL);
    struct model *model = decode_fit(&body, &request, &call.run.error)
                              ? model_fit(&call, &request.spec, &request.rows.kept, &request.columns)
                              : NULL;
    bool ok = model && predict_once(&call, model, false) && predict_once(&call, model, true);
    if (!ok)
        error_set(err, ERROR_DEVICE, "device_fault", NULL, "a trial fit failed: %s", call.run.error.message);
    model_release(model);
    fit_request_clear(&request);
    return ok;
}

bool services_open(struct services *services, const struct settings *settings, struct logger *logger,
                   struct error *err) {
    struct registry_options store = {.directory = settings->state_dir,
                                     .max_models = settings->max_models,
                                     .memory = settings->model_memory};
    struct dev_options device = {settings->device, settings->tile_path, settings->device_memory};
    *services = (struct services){
        .settings = settings,
        .logger = logger,
        .budget = duplicate(&(struct budget){.limit = settings->request_memory}, sizeof(struct budget)),
        .appends = duplicate(&TURNS_EMPTY, sizeof(struct turns)),
    };
    if (!services->budget || !services->appends)
        return fail_memory(err);
    if (!(services->registry = registry_open(&store, err)) ||
        !(services->engine = gp_engine_open(&device, err)) ||
        !(services->scheduler = scheduler_open(services->engine, settings->max_queue, err)))
        return false;
    struct jobs_options jobs = {.directory = registry_directory(services->registry),
                                .scheduler = services->scheduler,
                                .max_stored_bytes = settings->request_memory};
    return (services->jobs = jobs_open(&jobs, err)) && warm_up(services, err);
}

void services_close(struct services *services) {
    if (services->scheduler) /* A start that fails may have resumed jobs. */
        scheduler_advance(services->scheduler, SCHEDULER_CANCELLING);
    jobs_close(services->jobs);
    scheduler_close(services->scheduler);
    if (services->registry)
        registry_close(services->registry);
    if (services->engine)
        gp_engine_close(services->engine);
    free(services->appends);
    free(services->budget);
}
