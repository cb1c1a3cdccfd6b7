/* An expression of the transform: what it reads, and that its value follows from one row alone. */
#pragma once
#include "ingest/transform/evaluator.h"

typedef struct {
    const char *section; /* of the config; NULL for "transform" */
    const char *field;   /* the one that it sets; NULL for `where` */
    const char *sql;
    char *label; /* its setting and its text, to begin a message with */

    gs_strings reads;       /* the fields at the top of a record, and `kafka` */
    gs_strings members;     /* the names that it looks for inside them */
    unsigned kafka_members; /* a set of gs_kafka_member */
    bool is_cast;           /* so the user has chosen its type */
    bool calls_error;       /* so its failures are in the user's own words */
} gs_expression;

/* Fills in all but the first three members. GS_BAD_CONFIG unless the text is one expression that
 * depends on no other row, table, file or setting, nor on the clock or on chance. Free it either
 * way. */
gs_status gs_expression_parse(gs_expression *expression, gs_evaluator *evaluator, bool has_kafka,
                              gs_error *err);
void gs_expression_free(gs_expression *expression);

/* Whether an expression may not call this function of DuckDB's. */
bool gs_function_is_forbidden(const char *name);
