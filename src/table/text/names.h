/* What the name of a column says about it. A word of a name ends at anything but a letter, and where a
 * capital follows a small letter. Any thread. */
#pragma once

#include <stdbool.h>

bool name_says_date(const char *name);
/* Also day, month, time and the like, which may as well hold plain numbers. */
bool name_says_time(const char *name);

/* id, customer_id, StoreID. */
bool name_says_identifier(const char *name);
/* No, row, index, OBJECTID: these number the rows, or are data that happens to have the name. */
bool name_says_counter(const char *name);
/* What pandas and R call an index that has no name. */
bool name_is_stand_in(const char *name);

bool name_says_remark(const char *name);
bool name_says_longitude(const char *name);
bool name_says_latitude(const char *name);

/* flux_err, e_flux or fluxerr, for flux. */
bool name_says_error_of(const char *name, const char *measured);
/* sigma, stderr: an error bar of something that it does not name, or else a measurement. */
bool name_may_say_error(const char *name);
