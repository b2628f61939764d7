/* The web page. Its files hold no data, so they need no token. */
#include "server/routes/routes.h"

extern const char embedded_web_index_html[], embedded_web_page_js[], embedded_web_page_css[];

/* Plots are fetched with the token and shown from blobs. Trusted types forbid turning a string into markup.
 */
bool route_page(struct exchange *exchange) {
    exchange_add_header(exchange, "Content-Security-Policy",
                        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                        "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                        "require-trusted-types-for 'script'");
    return exchange_static(exchange, embedded_web_index_html, "text/html; charset=utf-8");
}

bool route_page_script(struct exchange *exchange) {
    return exchange_static(exchange, embedded_web_page_js, "text/javascript; charset=utf-8");
}

bool route_page_style(struct exchange *exchange) {
    return exchange_static(exchange, embedded_web_page_css, "text/css; charset=utf-8");
}
