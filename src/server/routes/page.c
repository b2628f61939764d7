/* The web page. Its files hold no data, so they need no token. */
#include "server/routes/routes.h"

#include "base/util.h"

#include <string.h>

extern const char embedded_web_index_html[], embedded_web_style_css[], embedded_web_columns_js[],
    embedded_web_daemon_js[], embedded_web_details_js[], embedded_web_dom_js[], embedded_web_explain_js[],
    embedded_web_fit_js[], embedded_web_jobs_js[], embedded_web_main_js[], embedded_web_model_js[],
    embedded_web_models_js[], embedded_web_plot_js[], embedded_web_predict_js[], embedded_web_results_js[];

static const char SCRIPT[] = "text/javascript; charset=utf-8", STYLE[] = "text/css; charset=utf-8";

static const struct {
    const char *name, *text, *type;
} files[] = {
    {.name = "style.css", .text = embedded_web_style_css, .type = STYLE},
    {.name = "columns.js", .text = embedded_web_columns_js, .type = SCRIPT},
    {.name = "daemon.js", .text = embedded_web_daemon_js, .type = SCRIPT},
    {.name = "details.js", .text = embedded_web_details_js, .type = SCRIPT},
    {.name = "dom.js", .text = embedded_web_dom_js, .type = SCRIPT},
    {.name = "explain.js", .text = embedded_web_explain_js, .type = SCRIPT},
    {.name = "fit.js", .text = embedded_web_fit_js, .type = SCRIPT},
    {.name = "jobs.js", .text = embedded_web_jobs_js, .type = SCRIPT},
    {.name = "main.js", .text = embedded_web_main_js, .type = SCRIPT},
    {.name = "model.js", .text = embedded_web_model_js, .type = SCRIPT},
    {.name = "models.js", .text = embedded_web_models_js, .type = SCRIPT},
    {.name = "plot.js", .text = embedded_web_plot_js, .type = SCRIPT},
    {.name = "predict.js", .text = embedded_web_predict_js, .type = SCRIPT},
    {.name = "results.js", .text = embedded_web_results_js, .type = SCRIPT},
};

/* Plots are fetched with the token and shown from blobs. Trusted types forbid turning a string into markup.
 */
bool route_page(struct exchange *exchange) {
    exchange_add_header(exchange, "Content-Security-Policy",
                        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                        "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                        "require-trusted-types-for 'script'");
    return exchange_static(exchange, embedded_web_index_html, "text/html; charset=utf-8");
}

bool route_page_file(struct exchange *exchange) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(exchange->name, files[i].name) == 0)
            return exchange_static(exchange, files[i].text, files[i].type);
    }
    return fail(&exchange->error, ERROR_NOT_FOUND, "unknown_path", NULL, "the page has no such file");
}
