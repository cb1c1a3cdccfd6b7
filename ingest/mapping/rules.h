/* The settings for single columns, at any depth: `missing`, `valid` and `types`. */
#pragma once
#include "ingest/mapping/mapping.h"
#include "ingest/mapping/values.h"

typedef struct gs_rules gs_rules;

/* Borrows both arguments. `markers` are those for all columns. */
gs_rules *gs_rules_new(const gs_mapping_options *options, const gs_missing_markers *markers);
void gs_rules_free(gs_rules *rules);

/* As gs_mapping_check_rules and gs_mapping_out_of_range. */
gs_status gs_rules_check(const gs_mapping_options *options, const gs_schema *schema, gs_error *err);
uint64_t gs_rules_out_of_range(const gs_rules *rules, size_t rule);

/* No warning will then say that the first records lack a rule's field. */
void gs_rules_skip_first_check(gs_rules *rules);

/* Makes null each column's own markers, and its numbers that are not valid. A survey passes false
 * for `is_counted`. */
void gs_rules_clear_values(gs_rules *rules, gs_batch *rows, bool is_counted);

void gs_rules_declare_types(const gs_rules *rules, gs_batch *rows);
