/* The settings that give a table's rows their meaning, kept in the table, so that a second config
 * cannot write or drop rows by other rules. A config may add to them. Any other change must be
 * confirmed. Workers that are still running with the settings from before then stop. */
#pragma once
#include "pipeline/table_context.h"

/* GS_BAD_CONFIG, with the differences and the way on, unless the config has every setting on
 * record. A table that has never had a row or a reject accepts any config. */
gs_status gs_table_config_check(const gs_table_context *context, gs_error *err);

/* The same, whatever `fields` and `transform` say. */
gs_status gs_table_config_check_enrichment(const gs_table_context *context, gs_error *err);

/* Puts the config's settings on record. Unless `is_confirmed`, it checks them first. */
gs_status gs_table_config_commit(const gs_table_context *context, bool is_confirmed, gs_error *err);
