/* The parameters of a statement, $1 and so on. They are written into its SQL as quoted constants,
 * since a spatial filter needs its shape, and pruning its bounds, before the statement is planned.
 */
#pragma once
#include "serve/postgres/error.h"
#include "serve/postgres/message.h"

/* Adds 0, which stands for an open type, until `types` has one for each parameter in `sql`. */
gs_status gs_pg_count_parameters(const char *sql, gs_pg_oids *types, gs_pg_error *err);

/* Appends `sql` with the values of a Bind message, unless it grows past `max_bytes`. */
gs_status gs_pg_bind_parameters(const char *sql, const gs_pg_oids *types, const gs_pg_message *bind,
                                size_t max_bytes, gs_buffer *out, gs_pg_error *err);

/* Appends `sql` to be described: with a sample value for each parameter of a known type, and a
 * named parameter for each other. */
void gs_pg_sample_parameters(const char *sql, const gs_pg_oids *types, gs_buffer *out);

/* Takes the type that was found for one of those names. */
void gs_pg_settle_parameter(gs_pg_oids *types, const char *name, uint32_t type);
