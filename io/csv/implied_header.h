/* The columns of a well-known kind of CSV file that is published without its header. */
#pragma once

/* Both lists end in NULL. */
typedef struct {
    const char *const *columns;
    const char *const *first_values; /* each row starts with one of these */
} gs_implied_header;
