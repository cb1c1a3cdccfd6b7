/* The rejects of a table that hashes ids, or drops fields, hold neither their records nor the
 * values that their reasons quote: a record that could not be decoded may have an id anywhere. So a
 * reason puts whatever comes from the record in double quotes. */
#pragma once
#include "table/commit.h"

/* The table has this property while its workers hash ids. ingest/privacy/privacy.c writes it. */
#define GS_PRIVACY_PROPERTY "geosluice.privacy"

/* Changes nothing in an empty batch, or in one that is redacted already. */
void gs_rejects_redact(gs_batch *rejects);

/* Picks rejects by their record and by their reason. */
typedef struct {
    bool (*matches)(const void *context, gs_bytes text);
    const void *context;
} gs_reject_search;

/* Both redact only the rejects that `search` finds, or all if it is NULL, and count those that had
 * something to lose. The second adds to `*count`. */
size_t gs_rejects_redact_found(gs_batch *rejects, const gs_reject_search *search);
gs_status gs_rejects_redact_found_in_files(const gs_table *table, const gs_reject_search *search,
                                           uint64_t *count, gs_error *err);

/* Rewrites the files of rejects from before the table had GS_PRIVACY_PROPERTY. The table records
 * when that is done, so the committed files are read only once. It can be repeated after a failure.
 */
gs_status gs_rejects_redact_files(gs_table *table, gs_error *err);

/* Makes `change` turn hashing off, so that the files are redacted again if it is turned on. */
void gs_table_change_end_privacy(gs_table_change *change);

/* Fails unless GS_PRIVACY_PROPERTY is still `at_start`, which may be NULL. Each commit of events
 * checks this, or a worker that was started earlier would go on storing ids as they come. */
gs_status gs_table_check_privacy(const gs_table *table, const char *at_start, gs_error *err);
