/* The first line is a strptime format, and the rest a date or a number. */
#include "drive.h"

#include "table/text/date.h"
#include "table/text/number.h"

#include <math.h>
#include <string.h>

static void check_round_trip(double days) {
    char text[DATE_TEXT_SIZE];
    double again;
    require(isfinite(days));
    require(!date_write(days, text) ||
            (date_read(text, DATE_PLAIN, &again) && fabs(again - days) < 1e-3 / 86400));
}

static void check_number(const char *text) {
    char written[NUMBER_TEXT_SIZE];
    double value, days;
    const char *end = number_read(text, '.', &value);
    if (!end || *end)
        return;
    require(value == strtod(text, NULL));
    if (date_from_digits(value, &days))
        check_round_trip(days);
    if (isfinite(value)) {
        written[number_write(value, written)] = '\0';
        require(value == strtod(written, NULL));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    standing_model(); /* which also prepares the tables of powers */
    struct sent sent = split_input(data, size, NULL);
    char *text = strdup(sent.body); /* with no slack after it, for the sanitizer */
    double days;
    require(text);
    for (enum date_order order = DATE_PLAIN; order < DATE_ORDERS; order++) {
        if (date_read(text, order, &days))
            check_round_trip(days);
    }
    if (date_read_as(text, sent.query, &days))
        check_round_trip(days);
    check_number(text);
    free(text);
    return 0;
}
