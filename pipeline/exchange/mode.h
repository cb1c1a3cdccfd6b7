/* Changing a table's mode, which goes from direct to exchange to draining to direct. Each step is
 * one commit, which fences the workers of the mode before. A step that another worker has taken
 * first changes nothing and is no failure: look at the table again. */
#pragma once
#include "pipeline/exchange/exchange.h"

/* Whether workers with the exchange's settings, in `group`, can use it as it is. */
bool gs_mode_suits(const gs_exchange *exchange, const char *group);

/* Matches the topics of every table's exchange: PREFIX-<table's UUID>-<8 digits>-rows or -state. */
#define GS_EXCHANGE_TOPIC_PATTERN "^.*-[0-9a-f-]{36}-[0-9a-f]{8}-(rows|state)$"

/* Makes the topics of a new exchange, and records them. */
gs_status gs_mode_begin_exchange(gs_table *table, const gs_settings *settings, const char *group,
                                 gs_error *err);

gs_status gs_mode_begin_draining(gs_table *table, const gs_exchange *exchange, gs_error *err);

/* If the table has all that is in the exchange, gives the table the source's positions and deletes
 * the topics. */
gs_status gs_mode_end_exchange(gs_table *table, const gs_exchange *exchange, gs_error *err);

/* After `failure` in the exchange: if its topics are lost, makes the table's mode direct, with an
 * overlap (overlap.h). GS_OK if this worker or another has done so, and otherwise `failure`. */
gs_status gs_mode_recover(gs_table *table, const gs_exchange *exchange, gs_status failure,
                          gs_error *err);
