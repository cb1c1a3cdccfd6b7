/* The run-time parameters that SET and SHOW name, here called variables to tell them from a
 * statement's parameters. Most are fixed, and can be set only to what they already are. */
#pragma once
#include "serve/postgres/error.h"

#define GS_PG_VERSION "16.0"

typedef struct {
    const char *name, *initial;
    /* NULL if any value is kept. Otherwise the values that mean the initial one, as a pattern. */
    const char *synonyms;
    bool is_reported; /* by a ParameterStatus message */
} gs_pg_variable;

enum {
    GS_PG_VARIABLE_COUNT = 24
};

extern const gs_pg_variable gs_pg_known_variables[GS_PG_VARIABLE_COUNT];

/* A connection's values. Zeroed, they are the initial ones. */
typedef struct {
    char *session[GS_PG_VARIABLE_COUNT];
    char *local[GS_PG_VARIABLE_COUNT]; /* until the transaction ends */
} gs_pg_variables;

/* NULL if there is no such variable. */
const char *gs_pg_variables_get(const gs_pg_variables *variables, const char *name);

/* A NULL `value` is the initial one. */
gs_status gs_pg_variables_set(gs_pg_variables *variables, const char *name, const char *value,
                              bool is_local, gs_pg_error *err);

/* 0 for none. */
int64_t gs_pg_statement_timeout_ms(const gs_pg_variables *variables);

void gs_pg_variables_report(const gs_pg_variables *variables, gs_buffer *out);

void gs_pg_variables_end_transaction(gs_pg_variables *variables);

/* Frees the values, which leaves the initial ones. */
void gs_pg_variables_reset(gs_pg_variables *variables);
